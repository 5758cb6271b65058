//! A catalog's leave to use one table's files: vended credentials, or remote signing.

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
use crate::json::{items, members};
use crate::s3::{S3Client, S3Request, Validity};
use crate::settings::{
    ACCESS_KEY_ID, ConnectionSettings, ENDPOINT, PATH_STYLE, PROXY_PATH, REGION, S3_KEYS,
    WRITE_SETTINGS,
};

const LOAD_CREDENTIALS: &str = "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials";
const EXPIRES_AT: &str = "s3.session-token-expires-at-ms";
/// Keys are replaced this long before they expire, but no sooner than this after they came.
const REFRESH_MARGIN_MS: i64 = 30_000;
/// A signature in headers holds for 15 minutes.
const SIGNATURE_CACHE_MS: i64 = 5 * 60 * 1000;
const MAX_CACHED_SIGNATURES: usize = 1000;

pub(crate) enum DelegatedAccess {
    OwnKeys,
    /// Keys or none, with the time at which they expire.
    Vended(S3Client, Option<i64>),
    /// Gives the unsigned URL.
    RemoteSigning(S3Client),
}

#[derive(Clone)]
struct AccessGrant {
    config: PropertyMap,
    /// By `bucket/key` prefix.
    credentials: Vec<(String, PropertyMap)>,
    signing: Json,
    received_ms: i64,
    generation: u32,
}

pub(crate) struct AccessDelegation {
    rest: Rc<RestClient>,
    table_url: String,
    grant: RefCell<Rc<AccessGrant>>,
    refreshing: Mutex<()>,
    /// By method and unsigned URL, with the time at which each was made.
    signed: RefCell<HashMap<String, (HttpRequest, i64)>>,
}

impl AccessGrant {
    fn new(rest: &RestClient, reply: &Json, generation: u32) -> Self {
        let credentials = items(&reply["storage-credentials"]).filter_map(|one| {
            let prefix = one["prefix"].as_str()?;
            let path = if prefix.starts_with("s3") && !prefix.contains('/') {
                ""
            } else {
                AddressScheme::split(prefix)?.1
            };
            Some((path.to_owned(), members(&one["config"]).collect()))
        });
        Self {
            config: rest
                .config
                .clone()
                .into_iter()
                .chain(members(&reply["config"]))
                .collect(),
            credentials: credentials.collect(),
            signing: reply["remote-signing-config"].clone(),
            received_ms: rest.client.platform.now_ms(),
            generation,
        }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.config.get(name).map(String::as_str)
    }

    /// The table's settings, under those of the longest prefix that matches.
    fn properties(&self, path: &str) -> PropertyMap {
        let longest = self
            .credentials
            .iter()
            .filter(|(prefix, _)| path.starts_with(prefix))
            .max_by_key(|(prefix, _)| prefix.len());
        let mut properties = self.config.clone();
        if let Some((_, own)) = longest {
            properties.retain(|name, _| name != EXPIRES_AT && !S3_KEYS.contains(&&**name));
            properties.extend(own.clone());
        }
        properties
    }
}

impl AccessDelegation {
    pub(super) fn new(rest: Rc<RestClient>, table_url: String, reply: &Json) -> Self {
        let grant = RefCell::new(Rc::new(AccessGrant::new(&rest, reply, 0)));
        Self {
            rest,
            table_url,
            grant,
            refreshing: Mutex::new(()),
            signed: RefCell::default(),
        }
    }

    pub(crate) fn client(&self) -> Rc<HttpClient> {
        self.rest.client.clone()
    }

    fn grant(&self) -> Rc<AccessGrant> {
        self.grant.borrow().clone()
    }

    pub(crate) fn write_settings(&self, path: &str) -> ConnectionSettings {
        ConnectionSettings::from_properties(self.grant().properties(path))
            .only(|name| WRITE_SETTINGS.contains(&name))
    }

    pub(crate) async fn access(&self, s3_request: S3Request<'_>) -> Result<DelegatedAccess> {
        let (grant, client) = (self.grant(), &self.rest.client);
        if grant.get("scan-planning-mode") == Some("server") {
            return Err(Problem::new(
                Cause::Unsupported,
                "the catalog requires that scans are planned on its server, so the table's files are not read",
            )
            .remedy("Use an engine that can. History and schemas come from the catalog, and still show."));
        }
        let expiry = |properties: &PropertyMap| properties.get(EXPIRES_AT)?.parse::<i64>().ok();
        let is_due = expiry(&grant.properties(s3_request.path))
            .is_some_and(|at| at.saturating_sub(REFRESH_MARGIN_MS) < client.now_ms());
        if is_due && client.platform.now_ms() > grant.received_ms + REFRESH_MARGIN_MS {
            self.refresh(grant.generation).await?;
        }

        let (grant, own) = (self.grant(), self.rest.auth.settings());
        let properties = grant.properties(s3_request.path);
        let offered = ConnectionSettings::from_properties(properties.clone())
            .only(|name| name.starts_with("s3."));
        let signs_remotely =
            grant.get("s3.remote-signing-enabled") == Some("true") || grant.signing.is_object();
        let is_offered = offered.has(ACCESS_KEY_ID) || signs_remotely;
        if own.has(ACCESS_KEY_ID) && !(is_offered && self.rest.wants_delegation()) {
            return match parse_endpoint(offered.get(ENDPOINT), "")
                .ok()
                .filter(|url| !own.has(ENDPOINT) && !is_amazon(url))
            {
                None => Ok(DelegatedAccess::OwnKeys),
                Some(url) => Err(Problem::bad_input(format!(
                    "the catalog keeps this table on {}, but your keys were entered for Amazon S3",
                    url.origin().ascii_serialization()
                ))
                .remedy("If they are meant for that store, enter it as the endpoint.")),
            };
        }
        // The user's endpoint wins, as a catalog often knows its store by a name that only its own network has.
        let region = offered.get(REGION).to_owned();
        let mut store = offered
            .merged(&own.only(|name| [ENDPOINT, REGION, PATH_STYLE, PROXY_PATH].contains(&name)));
        if !region.is_empty() {
            store.set(REGION, &region);
        }
        if own.has(ENDPOINT) {
            store.set(PATH_STYLE, own.get(PATH_STYLE));
        }
        // To Java, false is only the default, and an IP address gets path style whatever it says.
        if store.get(PATH_STYLE) == "false"
            && parse_endpoint(store.get(ENDPOINT), "").is_ok_and(|url| url.domain().is_none())
        {
            store.set(PATH_STYLE, "");
        }
        let s3 = S3Client::new(&store, &client.platform.site())?;
        Ok(if s3.is_anonymous() && signs_remotely {
            DelegatedAccess::RemoteSigning(s3)
        } else {
            DelegatedAccess::Vended(s3, expiry(&properties))
        })
    }

    /// `None` where the user's own keys are to sign. The number is for [`Self::refresh`].
    pub(crate) async fn request(
        &self,
        s3_request: S3Request<'_>,
    ) -> Result<Option<(HttpRequest, u32)>> {
        let access = self.access(s3_request).await?;
        let (generation, validity) = (
            self.grant().generation,
            Validity::around(self.rest.client.now_ms()),
        );
        let request = match access {
            DelegatedAccess::OwnKeys => return Ok(None),
            DelegatedAccess::Vended(s3, _) => HttpRequest::get(s3.url(s3_request, validity)?),
            DelegatedAccess::RemoteSigning(s3) => {
                self.sign_remotely(&s3, s3_request, s3.direct_url(s3_request, validity)?.into())
                    .await?
            }
        };
        Ok(Some((request, generation)))
    }

    /// Asks again, unless that has happened since the grant of this generation.
    pub(crate) async fn refresh(&self, generation: u32) -> Result<()> {
        let _refreshing = self.refreshing.lock().await;
        let old = self.grant();
        if old.generation != generation {
            return Ok(());
        }
        let grant = if !old.credentials.is_empty()
            && self
                .rest
                .endpoints
                .iter()
                .any(|one| one == LOAD_CREDENTIALS)
        {
            let request = self
                .rest
                .get_with_delegation(format!("{}/credentials", self.table_url));
            let reply = self.rest.auth.json(request, old.get("token")).await?;
            AccessGrant {
                config: old.config.clone(),
                ..AccessGrant::new(&self.rest, &reply, generation + 1)
            }
        } else {
            AccessGrant::new(
                &self.rest,
                &self
                    .rest
                    .load(format!("{}?snapshots=refs", self.table_url))
                    .await?
                    .rest,
                generation + 1,
            )
        };
        self.grant.replace(Rc::new(grant));
        self.signed.borrow_mut().clear();
        Ok(())
    }

    async fn sign_remotely(
        &self,
        s3: &S3Client,
        s3_request: S3Request<'_>,
        url: String,
    ) -> Result<HttpRequest> {
        let (grant, now_ms) = (self.grant(), self.rest.client.platform.now_ms());
        let method = s3_request
            .write
            .map_or(HttpMethod::Get, |write| write.method)
            .name();
        let key = format!("{method} {url}");
        if let Some((request, _)) = self
            .signed
            .borrow()
            .get(&key)
            .filter(|(_, made_ms)| now_ms < made_ms + SIGNATURE_CACHE_MS)
        {
            return Ok(request.clone());
        }
        let either = |name: &str| grant.get(name).or(grant.get(&format!("s3.{name}")));
        let signer = match (either("signer.uri"), either("signer.endpoint")) {
            (None, None)
                if grant.signing.is_object()
                    || self.rest.endpoints.iter().any(|one| one.ends_with("/sign")) =>
            {
                format!("{}/sign", self.table_url)
            }
            (base, path) => self.rest.same_origin_url(
                base.unwrap_or(&self.rest.uri),
                path.unwrap_or("v1/aws/s3/sign"),
            )?,
        };
        let headers = s3_request
            .write
            .iter()
            .flat_map(|write| write.headers)
            .map(|(name, value)| (name, [value]));
        let mut body = json!({ "region": s3.region, "uri": url, "method": method, "headers": HashMap::<_, _>::from_iter(headers) });
        if grant.signing["properties"].is_object() {
            body["properties"] = grant.signing["properties"].clone();
        }
        let request = with_headers(
            HttpRequest::post(&signer, "application/json", body.to_string()),
            &grant.signing["headers"],
        );
        let reply = self.rest.auth.json(request, grant.get("token")).await?;
        let signed = reply["uri"]
            .as_str()
            .filter(|uri| is_web_url(uri))
            .and_then(|uri| Url::parse(uri).ok())
            .ok_or_else(|| {
                Problem::new(Cause::WrongService, "the signer's reply holds no URL")
                    .in_file(&signer)
                    .remedy("Check the catalog's remote signing.")
            })?;
        let request = with_headers(
            HttpRequest {
                mode: FetchMode::Private,
                ..HttpRequest::get(s3.through_proxy(signed))
            },
            &reply["headers"],
        );
        let mut kept = self.signed.borrow_mut();
        if kept.len() >= MAX_CACHED_SIGNATURES {
            kept.clear();
        }
        kept.insert(key, (request.clone(), now_ms));
        Ok(request)
    }
}

/// `headers` has a list of values, or one, for each name. The browser sets `Host` itself.
fn with_headers(request: HttpRequest, headers: &Json) -> HttpRequest {
    headers
        .as_object()
        .into_iter()
        .flatten()
        .fold(request, |request, (name, values)| {
            let value = items(values)
                .chain([values])
                .filter_map(Json::as_str)
                .collect::<Vec<_>>()
                .join(",");
            if is_valid_header(name, &value) && !name.eq_ignore_ascii_case("host") {
                request.with(name, &value)
            } else {
                request
            }
        })
}
