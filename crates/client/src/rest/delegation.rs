//! The access that a catalog grants to one table's files: vended credentials, or remote signing.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures::lock::Mutex;
use icesonde_core::{Cause, Problem, Result};
use serde_json::{Value as Json, json};
use url::Url;

use super::client::{PropertyMap, RestClient};
use crate::address::{AddressScheme, is_web_url};
use crate::endpoint::{is_amazon, parse_endpoint};
use crate::http::{FetchMode, HttpMethod, HttpRequest, is_valid_header};
use crate::http_client::HttpClient;
use crate::json::{items, members, string_items};
use crate::s3::{S3Client, S3Request, Validity};
use crate::settings::{
    ACCESS_KEY_ID, ConnectionSettings, ENDPOINT, PATH_STYLE, PROXY_PATH, REGION, S3_KEYS,
    WRITE_SETTINGS,
};

const LOAD_CREDENTIALS: &str = "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials";
const EXPIRES_AT: &str = "s3.session-token-expires-at-ms";
/// Keys are replaced this long before they expire, but no sooner than this after they came.
const REFRESH_MARGIN_MS: i64 = 30_000;
/// This is well within the 15 minutes for which a signature in headers holds.
const SIGNATURE_CACHE_MS: i64 = 5 * 60 * 1000;
const MAX_CACHED_SIGNATURES: usize = 1000;

/// Signs requests for one table's files as its catalog allows, and refreshes the grant when it runs
/// out.
pub(crate) struct AccessDelegation {
    rest: Rc<RestClient>,
    table_url: String,
    grant: RefCell<Rc<AccessGrant>>,
    /// This is locked while a new grant is on its way.
    refreshing: Mutex<()>,
    /// What the remote signer has signed, by the method and the unsigned URL.
    signatures: RefCell<HashMap<String, RemoteSignature>>,
}

/// How one path is reached under a catalog's grant.
pub(crate) enum DelegatedAccess {
    /// The user's own keys sign.
    OwnKeys,
    /// The catalog's keys sign, or nothing does if it gave none.
    Vended {
        s3: S3Client,
        /// When the keys expire, in milliseconds since 1970, if the catalog says so.
        expires_ms: Option<i64>,
    },
    /// The catalog signs each URL that this client makes without keys.
    RemoteSigning(S3Client),
}

/// A request that was signed under a catalog's grant.
pub(crate) struct DelegatedRequest {
    pub request: HttpRequest,
    /// The generation of that grant, for [`AccessDelegation::refresh`].
    pub generation: u32,
}

/// All that one reply of the catalog says about access to the table's files.
struct AccessGrant {
    /// The catalog's configuration, under the table's.
    config: PropertyMap,
    credentials: Vec<StorageCredential>,
    remote_signing_config: Json,
    received_ms: i64,
    /// How many times the grant has been refreshed.
    generation: u32,
}

/// Keys that the catalog vends for the paths below one prefix.
struct StorageCredential {
    /// The start of a `bucket/key`. It is empty if the keys are for every path.
    prefix: String,
    config: PropertyMap,
}

struct RemoteSignature {
    request: HttpRequest,
    signed_ms: i64,
}

impl StorageCredential {
    fn parse(json: &Json) -> Option<Self> {
        let location = json["prefix"].as_str()?;
        let is_only_scheme = location.starts_with("s3") && !location.contains('/');
        let prefix = if is_only_scheme {
            ""
        } else {
            AddressScheme::split(location)?.1
        };
        Some(Self {
            prefix: prefix.to_owned(),
            config: members(&json["config"]).collect(),
        })
    }
}

impl AccessGrant {
    fn new(rest: &RestClient, reply: &Json, generation: u32) -> Self {
        let mut config = rest.config.clone();
        config.extend(members(&reply["config"]));
        Self {
            config,
            credentials: items(&reply["storage-credentials"])
                .filter_map(StorageCredential::parse)
                .collect(),
            remote_signing_config: reply["remote-signing-config"].clone(),
            received_ms: rest.client.platform.now_ms(),
            generation,
        }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.config.get(name).map(String::as_str)
    }

    fn signs_remotely(&self) -> bool {
        self.get("s3.remote-signing-enabled") == Some("true")
            || self.remote_signing_config.is_object()
    }

    /// Gives the table's properties, under those of the longest prefix that matches `path`.
    fn properties(&self, path: &str) -> PropertyMap {
        let longest_match = self
            .credentials
            .iter()
            .filter(|credential| path.starts_with(&credential.prefix))
            .max_by_key(|credential| credential.prefix.len());

        let mut properties = self.config.clone();
        if let Some(credential) = longest_match {
            properties.retain(|name, _| name != EXPIRES_AT && !S3_KEYS.contains(&name.as_str()));
            properties.extend(credential.config.clone());
        }
        properties
    }
}

impl AccessDelegation {
    /// Takes the first grant from the catalog's `reply` for the table at `table_url`.
    pub(super) fn new(rest: Rc<RestClient>, table_url: String, reply: &Json) -> Self {
        let grant = RefCell::new(Rc::new(AccessGrant::new(&rest, reply, 0)));
        Self {
            rest,
            table_url,
            grant,
            refreshing: Mutex::new(()),
            signatures: RefCell::default(),
        }
    }

    /// Gives the catalog's HTTP client, which the table's connection shares.
    pub(crate) fn client(&self) -> Rc<HttpClient> {
        self.rest.client.clone()
    }

    fn grant(&self) -> Rc<AccessGrant> {
        self.grant.borrow().clone()
    }

    /// Gives what the catalog demands of a write or a delete at `path`, which is `bucket/key`.
    pub(crate) fn write_settings(&self, path: &str) -> ConnectionSettings {
        ConnectionSettings::from_properties(self.grant().properties(path))
            .only(|name| WRITE_SETTINGS.contains(&name))
    }

    /// Decides how a request is signed, after refreshing keys that are about to expire.
    pub(crate) async fn access(&self, s3_request: S3Request<'_>) -> Result<DelegatedAccess> {
        if self.grant().get("scan-planning-mode") == Some("server") {
            let detail = "the catalog requires that scans are planned on its server, so the \
                          table's files are not read";
            return Err(Problem::new(Cause::Unsupported, detail).with_remedy(
                "Use an engine that can. History and schemas come from the catalog, and still \
                 show.",
            ));
        }
        self.refresh_if_due(s3_request.path).await?;

        let grant = self.grant();
        let properties = grant.properties(s3_request.path);
        let offered = ConnectionSettings::from_properties(properties.clone())
            .only(|name| name.starts_with("s3."));
        let entered = self.rest.auth.settings();

        let offers_access = offered.has(ACCESS_KEY_ID) || grant.signs_remotely();
        if entered.has(ACCESS_KEY_ID) && !(offers_access && self.rest.wants_delegation()) {
            check_keys_fit_store(&entered, &offered)?;
            return Ok(DelegatedAccess::OwnKeys);
        }

        let settings = store_settings(offered, &entered);
        let s3 = S3Client::new(&settings, &self.rest.client.platform.site_url())?;
        if s3.is_anonymous() && grant.signs_remotely() {
            Ok(DelegatedAccess::RemoteSigning(s3))
        } else {
            let expires_ms = keys_expiry_ms(&properties);
            Ok(DelegatedAccess::Vended { s3, expires_ms })
        }
    }

    /// Signs a request under the grant, or gives `None` where the user's own keys are to sign.
    pub(crate) async fn sign(&self, s3_request: S3Request<'_>) -> Result<Option<DelegatedRequest>> {
        let access = self.access(s3_request).await?;
        let generation = self.grant().generation;
        let validity = Validity::around(self.rest.client.now_ms());
        let request = match access {
            DelegatedAccess::OwnKeys => return Ok(None),
            DelegatedAccess::Vended { s3, .. } => HttpRequest::get(s3.url(s3_request, validity)?),
            DelegatedAccess::RemoteSigning(s3) => {
                let url = s3.direct_url(s3_request, validity)?.into();
                self.sign_remotely(&s3, s3_request, url).await?
            }
        };
        Ok(Some(DelegatedRequest {
            request,
            generation,
        }))
    }

    async fn refresh_if_due(&self, path: &str) -> Result<()> {
        let grant = self.grant();
        let client = &self.rest.client;
        let expires_soon = keys_expiry_ms(&grant.properties(path)).is_some_and(|expires_ms| {
            expires_ms.saturating_sub(REFRESH_MARGIN_MS) < client.now_ms()
        });
        if expires_soon && client.platform.now_ms() > grant.received_ms + REFRESH_MARGIN_MS {
            self.refresh(grant.generation).await?;
        }
        Ok(())
    }

    /// Asks the catalog for a new grant, unless the one of this generation has been replaced
    /// already.
    pub(crate) async fn refresh(&self, generation: u32) -> Result<()> {
        let _refreshing = self.refreshing.lock().await;
        let old = self.grant();
        if old.generation != generation {
            return Ok(());
        }

        let rest = &self.rest;
        let serves_credentials = rest
            .endpoints
            .iter()
            .any(|endpoint| endpoint == LOAD_CREDENTIALS);
        let grant = if serves_credentials && !old.credentials.is_empty() {
            let request = rest.get_with_delegation(format!("{}/credentials", self.table_url));
            let reply = rest.auth.fetch_json(request, old.get("token")).await?;
            AccessGrant {
                config: old.config.clone(),
                ..AccessGrant::new(rest, &reply, generation + 1)
            }
        } else {
            let url = format!("{}?snapshots=refs", self.table_url);
            let table = rest.load_table(url).await?;
            AccessGrant::new(rest, &table.other_members, generation + 1)
        };

        self.grant.replace(Rc::new(grant));
        self.signatures.borrow_mut().clear();
        Ok(())
    }

    /// Has the catalog sign the unsigned `url` of a request, unless it did so a short while ago.
    async fn sign_remotely(
        &self,
        s3: &S3Client,
        s3_request: S3Request<'_>,
        url: String,
    ) -> Result<HttpRequest> {
        let grant = self.grant();
        let now_ms = self.rest.client.platform.now_ms();
        let (method, headers) = match s3_request.write {
            Some(write) => (write.method.name(), write.headers),
            None => (HttpMethod::Get.name(), &[][..]),
        };
        let cache_key = format!("{method} {url}");
        if let Some(cached) = self.signatures.borrow().get(&cache_key)
            && now_ms < cached.signed_ms + SIGNATURE_CACHE_MS
        {
            return Ok(cached.request.clone());
        }

        let signer_url = self.signer_url(&grant)?;
        let headers: HashMap<_, _> = headers
            .iter()
            .map(|(name, value)| (name, [value]))
            .collect();
        let mut body = json!({
            "region": s3.region,
            "uri": url,
            "method": method,
            "headers": headers,
        });
        let config = &grant.remote_signing_config;
        if config["properties"].is_object() {
            body["properties"] = config["properties"].clone();
        }
        let post = HttpRequest::post(&signer_url, "application/json", body.to_string());
        let post = with_headers(post, &config["headers"]);
        let reply = self.rest.auth.fetch_json(post, grant.get("token")).await?;
        let request = signed_request(s3, &reply).map_err(|problem| problem.in_file(&signer_url))?;

        let mut signatures = self.signatures.borrow_mut();
        if signatures.len() >= MAX_CACHED_SIGNATURES {
            signatures.clear();
        }
        let signature = RemoteSignature {
            request: request.clone(),
            signed_ms: now_ms,
        };
        signatures.insert(cache_key, signature);
        Ok(request)
    }

    /// Gives the table's own path for signing, or else the signer that the grant's properties name.
    fn signer_url(&self, grant: &AccessGrant) -> Result<String> {
        let property = |name: &str| grant.get(name).or(grant.get(&format!("s3.{name}")));
        let base = property("signer.uri");
        let path = property("signer.endpoint");
        let signs_by_table = grant.remote_signing_config.is_object()
            || self
                .rest
                .endpoints
                .iter()
                .any(|endpoint| endpoint.ends_with("/sign"));

        if base.is_none() && path.is_none() && signs_by_table {
            return Ok(format!("{}/sign", self.table_url));
        }
        self.rest.same_origin_url(
            base.unwrap_or(&self.rest.uri),
            path.unwrap_or("v1/aws/s3/sign"),
        )
    }
}

fn keys_expiry_ms(properties: &PropertyMap) -> Option<i64> {
    properties.get(EXPIRES_AT)?.parse().ok()
}

/// Refuses to use keys that were entered for Amazon S3 when the catalog names another store.
fn check_keys_fit_store(entered: &ConnectionSettings, offered: &ConnectionSettings) -> Result<()> {
    if !entered.has(ENDPOINT)
        && let Ok(endpoint) = parse_endpoint(offered.get(ENDPOINT), "")
        && !is_amazon(&endpoint)
    {
        let detail = format!(
            "the catalog keeps this table on {}, but your keys were entered for Amazon S3",
            endpoint.origin().ascii_serialization()
        );
        return Err(Problem::bad_input(detail)
            .with_remedy("If they are meant for that store, enter it as the endpoint."));
    }
    Ok(())
}

/// Combines what the catalog offers for the store with how the user says to reach it.
fn store_settings(offered: ConnectionSettings, entered: &ConnectionSettings) -> ConnectionSettings {
    // The user's endpoint wins, as a catalog often knows its store by a name that only its own
    // network has. The catalog's region wins.
    let offered_region = offered.get(REGION).to_owned();
    let route = entered.only(|name| [ENDPOINT, REGION, PATH_STYLE, PROXY_PATH].contains(&name));
    let mut settings = offered.merged(&route);
    if !offered_region.is_empty() {
        settings.set(REGION, &offered_region);
    }
    if entered.has(ENDPOINT) {
        settings.set(PATH_STYLE, entered.get(PATH_STYLE));
    }

    // To Java, false is only the default, and an IP address gets path style whatever it says.
    if settings.get(PATH_STYLE) == "false"
        && parse_endpoint(settings.get(ENDPOINT), "").is_ok_and(|url| url.domain().is_none())
    {
        settings.set(PATH_STYLE, "");
    }
    settings
}

/// Makes the request that a remote signer's reply describes.
fn signed_request(s3: &S3Client, reply: &Json) -> Result<HttpRequest> {
    let url = reply["uri"]
        .as_str()
        .filter(|uri| is_web_url(uri))
        .and_then(|uri| Url::parse(uri).ok())
        .ok_or_else(|| {
            Problem::new(Cause::WrongService, "the signer's reply holds no URL")
                .with_remedy("Check the catalog's remote signing.")
        })?;
    let request = HttpRequest {
        mode: FetchMode::Private,
        ..HttpRequest::get(s3.through_proxy(url))
    };
    Ok(with_headers(request, &reply["headers"]))
}

/// Sets the valid headers of a JSON object that has one value, or a list of them, for each name.
/// The browser sets `Host` itself.
fn with_headers(mut request: HttpRequest, headers: &Json) -> HttpRequest {
    for (name, values) in headers.as_object().into_iter().flatten() {
        let value = match values.as_str() {
            Some(value) => value.to_owned(),
            None => string_items(values).join(","),
        };
        if is_valid_header(name, &value) && !name.eq_ignore_ascii_case("host") {
            request = request.with_header(name, &value);
        }
    }
    request
}
