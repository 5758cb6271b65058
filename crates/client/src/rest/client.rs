//! The Iceberg REST catalog.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use icesonde_core::name::dotted;
use icesonde_core::{Cause, Problem, Result};
use serde_json::Value as Json;
use serde_json::value::RawValue;
use url::Url;

use super::auth::AuthSession;
use crate::catalog::ViewSql;
use crate::http::HttpRequest;
use crate::http_client::HttpClient;
use crate::json::{items, members, parse_json};
use crate::platform::Platform;
use crate::settings::{
    ACCESS_KEY_ID, ConnectionSettings, PREFIX, SIGNING_NAME, URI, VIEWS_SUPPORTED, WAREHOUSE,
};
use crate::urls::{encode_segment, origin_of};

const MAX_PAGES: usize = 1000;
const LIST_VIEWS: &str = "GET /v1/{prefix}/namespaces/{namespace}/views";
const DELEGATION: &str = "X-Iceberg-Access-Delegation";

pub(super) type PropertyMap = BTreeMap<String, String>;

pub(crate) struct RestClient {
    pub(super) client: Rc<HttpClient>,
    pub(super) auth: AuthSession,
    pub(super) uri: String,
    /// All before `/namespaces`.
    pub(super) base: String,
    /// Percent-encoded.
    pub(super) separator: String,
    pub(super) endpoints: Vec<String>,
    /// The catalog's own defaults and overrides.
    pub(super) config: PropertyMap,
}

/// A table's reply, with its metadata left as text: a snapshot id does not survive every JSON reader.
pub(super) struct LoadTableResponse {
    pub(super) metadata: Vec<u8>,
    pub(super) rest: Json,
}

/// A link names the prefix, so it must not lead the token to another path of the catalog's host.
fn base_url(uri: &str, prefix: &str) -> Result<String> {
    let decoded = percent_encoding::percent_decode_str(prefix)
        .decode_utf8_lossy()
        .replace(char::is_whitespace, "");
    if prefix.contains(['?', '#', '\\'])
        || decoded
            .split(['/', '\\', ';'])
            .any(|segment| matches!(segment, "." | ".."))
    {
        return Err(
            Problem::bad_input("the prefix leads out of the catalog's path")
                .remedy("Clear it, or write it without ?, # or dots as a folder."),
        );
    }
    Ok(format!("{uri}/v1/{}", prefix.trim_matches('/'))
        .trim_end_matches('/')
        .to_owned())
}

impl RestClient {
    pub(crate) async fn connect(
        platform: Rc<dyn Platform>,
        settings: &ConnectionSettings,
    ) -> Result<Rc<Self>> {
        let (client, given) = (HttpClient::new(platform), settings.get(URI));
        let auth = AuthSession::new(client.clone(), settings);
        let query = Some(settings.get(WAREHOUSE))
            .filter(|name| !name.is_empty())
            .map(|name| format!("?warehouse={}", encode_segment(name)));
        let reply = auth
            .json(
                HttpRequest::get(format!("{given}/v1/config{}", query.unwrap_or_default())),
                None,
            )
            .await;
        let reply = reply.map_err(|problem| match problem.cause {
            Cause::NotFound | Cause::BadInput => {
                problem.remedy("Check the warehouse, and the URI, which ends just before /v1.")
            }
            _ => problem,
        })?;
        let (defaults, overrides): (PropertyMap, PropertyMap) = (
            members(&reply["defaults"]).collect(),
            members(&reply["overrides"]).collect(),
        );
        let setting = |name: &str| {
            let own = Some(settings.get(name)).filter(|value| !value.is_empty());
            overrides
                .get(name)
                .map(String::as_str)
                .or(own)
                .or(defaults.get(name).map(String::as_str))
                .unwrap_or_default()
        };
        // The token goes nowhere else, and behind a proxy a catalog often names an address that a browser cannot reach.
        let uri = Some(setting(URI))
            .filter(|uri| origin_of(uri) == origin_of(given))
            .unwrap_or(given)
            .trim_end_matches('/');
        let mut endpoints: Vec<_> = items(&reply["endpoints"])
            .filter_map(|one| Some(one.as_str()?.to_owned()))
            .collect();
        endpoints.extend((setting(VIEWS_SUPPORTED) == "true").then(|| LIST_VIEWS.to_owned()));
        Ok(Rc::new(Self {
            base: base_url(uri, setting(PREFIX))?,
            separator: Some(setting("namespace-separator"))
                .filter(|text| !text.is_empty())
                .unwrap_or("%1F")
                .to_owned(),
            uri: uri.to_owned(),
            config: defaults
                .clone()
                .into_iter()
                .chain(overrides.clone())
                .collect(),
            client,
            auth,
            endpoints,
        }))
    }

    /// Nessie shows one commit of a table, while its other commits and branches use files in the same folder.
    pub(crate) fn is_nessie(&self) -> bool {
        self.config
            .get("nessie.is-nessie-catalog")
            .is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
    }

    pub(super) fn namespace(&self, levels: &[String]) -> String {
        levels
            .iter()
            .map(|level| encode_segment(level))
            .collect::<Vec<_>>()
            .join(&self.separator)
    }

    /// `kind` is `tables` or `views`.
    pub(super) fn entry_url(&self, kind: &str, name: &[String]) -> Result<String> {
        match name {
            [namespace @ .., own]
                if !namespace.is_empty()
                    && name.iter().all(|part| !part.trim_matches('.').is_empty()) =>
            {
                Ok(format!(
                    "{}/namespaces/{}/{kind}/{}",
                    self.base,
                    self.namespace(namespace),
                    encode_segment(own)
                ))
            }
            _ => Err(Problem::new(Cause::NotFound, "the name has no namespace")
                .in_file(&dotted(name))
                .remedy("Write it as namespace.table.")),
        }
    }

    /// Another address of this catalog, which its token may therefore go to.
    pub(super) fn same_origin_url(&self, base: &str, path: &str) -> Result<String> {
        let url = Url::parse(&format!("{}/", base.trim_end_matches('/')))
            .and_then(|base| base.join(path.trim_start_matches('/')));
        url.ok().map(String::from).filter(|url| origin_of(url) == origin_of(&self.uri)).ok_or_else(|| {
            Problem::new(
                Cause::OtherHost,
                format!("the catalog names a signer on {}, and its token is sent only to the catalog", origin_of(base)),
            )
            .remedy("Enter the catalog's URI under that host name, or keys of your own.")
        })
    }

    /// The items of `member` on every page. `start` ends in `?` or `&`.
    async fn pages(&self, start: &str, member: &str) -> Result<Vec<Json>> {
        let (mut all, mut token) = (Vec::new(), String::new());
        for _ in 0..MAX_PAGES {
            let page = self
                .auth
                .json(
                    HttpRequest::get(format!("{start}pageToken={}", encode_segment(&token))),
                    None,
                )
                .await?;
            all.extend(items(&page[member]).cloned());
            match page["next-page-token"].as_str().unwrap_or_default() {
                "" => return Ok(all),
                next if next == token => break,
                next => token = next.to_owned(),
            }
        }
        Err(Problem::new(
            Cause::NotListable,
            "the catalog's listing repeats itself, or is past the limit of 1,000 pages",
        )
        .remedy("Open the table by its name."))
    }

    /// The next level's names. Some catalogs ignore the parent and give every namespace, and some refuse one.
    pub(crate) async fn namespaces(&self, parent: &[String]) -> Result<BTreeSet<String>> {
        let query = if parent.is_empty() {
            String::new()
        } else {
            format!("parent={}&", self.namespace(parent))
        };
        let listed = match self
            .pages(&format!("{}/namespaces?{query}", self.base), "namespaces")
            .await
        {
            Err(problem)
                if !parent.is_empty()
                    && matches!(
                        problem.cause,
                        Cause::BadInput | Cause::Unsupported | Cause::NotFound
                    ) =>
            {
                Vec::new()
            }
            listed => listed?,
        };
        let child = |json: &Json| {
            let levels: Vec<_> = items(json)
                .filter_map(|level| Some(level.as_str()?.to_owned()))
                .collect();
            levels.strip_prefix(parent)?.first().cloned()
        };
        Ok(listed.iter().filter_map(child).collect())
    }

    /// `kind` is `tables` or `views`.
    pub(crate) async fn names(&self, kind: &str, namespace: &[String]) -> Result<BTreeSet<String>> {
        if namespace.is_empty() || (kind == "views" && !self.has_views()) {
            return Ok(BTreeSet::new());
        }
        match self
            .pages(
                &format!(
                    "{}/namespaces/{}/{kind}?",
                    self.base,
                    self.namespace(namespace)
                ),
                "identifiers",
            )
            .await
        {
            // A level may exist only as the start of deeper ones.
            Err(problem) if problem.cause == Cause::NotFound => Ok(BTreeSet::new()),
            listed => Ok(listed?
                .iter()
                .filter_map(|one| Some(one["name"].as_str()?.to_owned()))
                .collect()),
        }
    }

    pub(crate) fn has_views(&self) -> bool {
        self.endpoints.iter().any(|endpoint| endpoint == LIST_VIEWS)
    }

    /// The current version's text, in each dialect.
    pub(crate) async fn view(&self, name: &[String]) -> Result<Vec<ViewSql>> {
        let reply = self
            .auth
            .json(HttpRequest::get(self.entry_url("views", name)?), None)
            .await?;
        let metadata = &reply["metadata"];
        let current = items(&metadata["versions"])
            .filter(|version| version["version-id"] == metadata["current-version-id"]);
        let texts = current
            .flat_map(|version| items(&version["representations"]))
            .filter_map(|one| {
                Some(ViewSql {
                    dialect: one["dialect"].as_str()?.to_owned(),
                    sql: one["sql"].as_str()?.to_owned(),
                })
            });
        Ok(texts.collect())
    }

    /// Keys that were entered for the store are used as they are. Those that sign for the catalog may not reach it.
    pub(super) fn wants_delegation(&self) -> bool {
        let settings = self.auth.settings();
        !settings.has(ACCESS_KEY_ID) || settings.has(SIGNING_NAME)
    }

    pub(super) fn get_with_delegation(&self, url: String) -> HttpRequest {
        match self.wants_delegation() {
            true => HttpRequest::get(url).with(DELEGATION, "vended-credentials,remote-signing"),
            false => HttpRequest::get(url),
        }
    }

    pub(super) async fn load(&self, url: String) -> Result<LoadTableResponse> {
        let not_a_table = || {
            Problem::new(
                Cause::Corrupt,
                "the catalog's reply holds no table metadata",
            )
            .in_file(&url)
            .remedy("Check the catalog's URI.")
        };
        let body = self
            .auth
            .call(self.get_with_delegation(url.clone()), None)
            .await?;
        let mut parts: BTreeMap<String, &RawValue> =
            serde_json::from_slice(&body).map_err(|_| not_a_table())?;
        let metadata = parts
            .remove("metadata")
            .ok_or_else(not_a_table)?
            .get()
            .into();
        let rest = parts
            .into_iter()
            .map(|(name, raw)| (name, parse_json(raw.get().as_bytes()).unwrap_or_default()));
        Ok(LoadTableResponse {
            metadata,
            rest: Json::Object(rest.collect()),
        })
    }

    /// The metadata location, from a reply with no grant and with only the snapshots that refs name.
    pub(crate) async fn pointer(&self, name: &[String]) -> Result<Option<String>> {
        let reply = self
            .auth
            .json(
                HttpRequest::get(format!(
                    "{}?snapshots=refs",
                    self.entry_url("tables", name)?
                )),
                None,
            )
            .await?;
        Ok(reply["metadata-location"].as_str().map(str::to_owned))
    }
}
