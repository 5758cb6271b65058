//! What one reply of a catalog says about access to a table's files.

use icesonde_core::Problem;
use serde_json::Value as Json;

use super::client::RestClient;
use crate::address::AddressScheme;
use crate::azure::AzureContainer;
use crate::json::{PropertyMap, items, members};
use crate::settings::{AZURE_ENDPOINT, ConnectionSettings, store_prefix};
use crate::store_request::StoreRequest;

/// The vended credentials and the settings for remote signing in one reply.
pub(super) struct AccessGrant {
    /// The catalog's configuration, under the table's.
    pub config: PropertyMap,
    credentials: Vec<StorageCredential>,
    pub remote_signing_config: Json,
    /// Why the catalog gave no access, if it refused to and gave only the metadata.
    pub refusal: Option<Problem>,
    pub received_ms: i64,
    /// How many times the grant has been refreshed.
    pub generation: u32,
}

/// Secrets that the catalog vends for the paths below one prefix.
struct StorageCredential {
    /// The start of a `bucket/key`. It is empty if the secrets are for every path of their store.
    prefix: String,
    config: PropertyMap,
}

impl StorageCredential {
    fn parse(json: &Json) -> Option<Self> {
        let location = json["prefix"].as_str()?;
        // A prefix may be only a word for the store, such as `s3` or `gs`.
        let prefix = if location.contains('/') {
            AddressScheme::split(location)?.1
        } else {
            ""
        };
        Some(Self {
            prefix: prefix.to_owned(),
            config: members(&json["config"]).collect(),
        })
    }

    fn covers(&self, request: StoreRequest) -> bool {
        let is_for_store = |name: &String| name.starts_with(store_prefix(request.scheme));
        request.path.starts_with(&self.prefix) && self.config.keys().any(is_for_store)
    }
}

impl AccessGrant {
    /// Reads the members of a reply for a table, other than its metadata.
    pub(super) fn new(rest: &RestClient, reply: &Json, generation: u32) -> Self {
        let mut config = rest.config.clone();
        config.extend(members(&reply["config"]));
        Self {
            config,
            credentials: items(&reply["storage-credentials"])
                .filter_map(StorageCredential::parse)
                .collect(),
            remote_signing_config: reply["remote-signing-config"].clone(),
            refusal: None,
            received_ms: rest.client.platform.now_ms(),
            generation,
        }
    }

    /// Gives one of the table's properties, or else the catalog's.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.config.get(name).map(String::as_str)
    }

    /// Whether the catalog offers to sign requests to S3 itself.
    pub(super) fn signs_remotely(&self) -> bool {
        self.get("s3.remote-signing-enabled") == Some("true")
            || self.remote_signing_config.is_object()
    }

    /// Whether one of the reply's `storage-credentials` is for this request.
    pub(super) fn has_credential_for(&self, request: StoreRequest) -> bool {
        self.credentials
            .iter()
            .any(|credential| credential.covers(request))
    }

    /// Gives the settings that are offered for a request's kind of store.
    pub(super) fn settings(&self, request: StoreRequest) -> ConnectionSettings {
        let properties = self.properties(request);
        // Java takes an account's connection string for its address.
        let azure_endpoint = for_azure_account(&properties, "adls.connection-string", request)
            .filter(|value| value.starts_with("http") && !value.contains('?'))
            .map(str::to_owned);
        let mut settings = ConnectionSettings::from_properties(properties)
            .only(|name| name.starts_with(store_prefix(request.scheme)));
        if let Some(endpoint) = azure_endpoint {
            settings.set(AZURE_ENDPOINT, &endpoint);
        }
        settings
    }

    /// Gives when the secret for a request expires, in milliseconds since 1970, if the catalog
    /// says so.
    pub(super) fn expires_ms(&self, request: StoreRequest) -> Option<i64> {
        let properties = self.properties(request);
        let expiry = match request.scheme {
            AddressScheme::Azure => {
                for_azure_account(&properties, "adls.sas-token-expires-at-ms", request)?
            }
            AddressScheme::Google => properties.get("gcs.oauth2.token-expires-at")?,
            _ => properties.get("s3.session-token-expires-at-ms")?,
        };
        expiry.parse().ok()
    }

    /// Gives the table's properties, with the secrets of the longest prefix that covers a request
    /// in the place of their own.
    fn properties(&self, request: StoreRequest) -> PropertyMap {
        let longest_match = self
            .credentials
            .iter()
            .filter(|credential| credential.covers(request))
            .max_by_key(|credential| credential.prefix.len());

        let mut properties = self.config.clone();
        if let Some(credential) = longest_match {
            properties.retain(|name, _| !is_vended_secret(name));
            properties.extend(credential.config.clone());
        }
        properties
    }
}

/// Whether a property is a store's secret, or says when one expires.
fn is_vended_secret(name: &str) -> bool {
    let starts = [
        "s3.access-key-id",
        "s3.secret-",
        "s3.session-",
        "adls.sas-",
        "adls.token",
        "gcs.oauth2.",
    ];
    starts.iter().any(|start| name.starts_with(start))
}

/// Finds the property whose name is `name` followed by a request's Azure account.
fn for_azure_account<'a>(
    properties: &'a PropertyMap,
    name: &str,
    request: StoreRequest,
) -> Option<&'a str> {
    let suffixes = AzureContainer::parse(request.bucket())
        .ok()?
        .setting_suffixes();
    let value = suffixes
        .iter()
        .find_map(|suffix| properties.get(&format!("{name}{suffix}")));
    value.map(String::as_str)
}
