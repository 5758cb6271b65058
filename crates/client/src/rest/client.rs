//! Reads a REST catalog: its configuration, its listings, its views and its tables.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use icesonde_core::name::dotted_name;
use icesonde_core::{Cause, Problem, Result};
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;
use serde_json::value::RawValue;
use url::Url;

use super::auth::AuthSession;
use crate::catalog::ViewSql;
use crate::http::HttpRequest;
use crate::http_client::HttpClient;
use crate::json::{items, members, parse_json, string_items};
use crate::platform::Platform;
use crate::settings::{
    ACCESS_KEY_ID, ConnectionSettings, PREFIX, SIGNING_NAME, URI, VIEWS_SUPPORTED, WAREHOUSE,
};
use crate::urls::{encode_segment, is_only_dots, origin_of};

const MAX_PAGES: usize = 1000;
const LIST_VIEWS: &str = "GET /v1/{prefix}/namespaces/{namespace}/views";
const DELEGATION_HEADER: &str = "X-Iceberg-Access-Delegation";
/// The spec's unit separator, percent-encoded.
const DEFAULT_SEPARATOR: &str = "%1F";

/// Properties as a catalog sends them, with each value as text.
pub(super) type PropertyMap = BTreeMap<String, String>;

/// A REST catalog whose configuration has been read.
pub(crate) struct RestClient {
    pub(super) client: Rc<HttpClient>,
    pub(super) auth: AuthSession,
    /// All of the catalog's URL that comes before `/v1`.
    pub(super) uri: String,
    /// All of a URL that comes before `/namespaces`.
    pub(super) base: String,
    /// What goes between a namespace's levels in a URL. It is already percent-encoded.
    separator: String,
    /// The requests that the catalog says it serves, each as its method and its path.
    pub(super) endpoints: Vec<String>,
    /// The catalog's own defaults, under its overrides.
    pub(super) config: PropertyMap,
}

/// The two kinds of named thing that a namespace holds, each under a path of its own.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RestCollection {
    Tables,
    Views,
}

/// A catalog's reply for a table.
pub(super) struct LoadTableResponse {
    /// The metadata is left as text, as a snapshot id does not survive every JSON reader.
    pub metadata: Vec<u8>,
    /// Every member of the reply but `metadata`.
    pub other_members: Json,
}

impl RestCollection {
    fn path_segment(self) -> &'static str {
        match self {
            Self::Tables => "tables",
            Self::Views => "views",
        }
    }
}

impl RestClient {
    /// Logs in to the catalog that `settings` name, and reads its configuration.
    pub(crate) async fn connect(
        platform: Rc<dyn Platform>,
        settings: &ConnectionSettings,
    ) -> Result<Rc<Self>> {
        let client = HttpClient::new(platform);
        let auth = AuthSession::new(client.clone(), settings);
        let reply = fetch_config(&auth, settings).await?;

        let defaults: PropertyMap = members(&reply["defaults"]).collect();
        let overrides: PropertyMap = members(&reply["overrides"]).collect();
        let effective = |name: &str| {
            overrides
                .get(name)
                .map(String::as_str)
                .or(settings.value(name))
                .or(defaults.get(name).map(String::as_str))
                .unwrap_or_default()
        };

        // The token goes to no other origin, and behind a proxy a catalog often names an address
        // that a browser cannot reach.
        let uri = if origin_of(effective(URI)) == origin_of(settings.get(URI)) {
            effective(URI)
        } else {
            settings.get(URI)
        };
        let uri = uri.trim_end_matches('/');
        let separator = match effective("namespace-separator") {
            "" => DEFAULT_SEPARATOR,
            separator => separator,
        };
        let mut endpoints = string_items(&reply["endpoints"]);
        if effective(VIEWS_SUPPORTED) == "true" {
            endpoints.push(LIST_VIEWS.to_owned());
        }

        Ok(Rc::new(Self {
            client,
            auth,
            base: base_url(uri, effective(PREFIX))?,
            uri: uri.to_owned(),
            separator: separator.to_owned(),
            endpoints,
            config: defaults.into_iter().chain(overrides).collect(),
        }))
    }

    /// Whether the catalog is Nessie, which shows one commit of a table while its other commits and
    /// branches use files in the same folder.
    pub(crate) fn is_nessie(&self) -> bool {
        self.config
            .get("nessie.is-nessie-catalog")
            .is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
    }

    fn encode_namespace(&self, namespace: &[String]) -> String {
        let encoded: Vec<_> = namespace
            .iter()
            .map(|level| encode_segment(level))
            .collect();
        encoded.join(&self.separator)
    }

    /// Gives the URL of the namespace with these levels.
    pub(super) fn namespace_url(&self, namespace: &[String]) -> String {
        format!(
            "{}/namespaces/{}",
            self.base,
            self.encode_namespace(namespace)
        )
    }

    /// Gives the URL of a table or a view. It fails if the name has no namespace, or has a level
    /// that is only dots.
    pub(super) fn entry_url(&self, collection: RestCollection, name: &[String]) -> Result<String> {
        let has_level_of_dots = name.iter().any(|level| is_only_dots(level));
        match name {
            [namespace @ .., last] if !namespace.is_empty() && !has_level_of_dots => Ok(format!(
                "{}/{}/{}",
                self.namespace_url(namespace),
                collection.path_segment(),
                encode_segment(last)
            )),
            _ => Err(Problem::new(Cause::NotFound, "the name has no namespace")
                .in_file(&dotted_name(name))
                .with_remedy("Write it as namespace.table.")),
        }
    }

    /// Joins the parts of a signer's URL. It must be on the catalog's origin, as the token goes to
    /// it.
    pub(super) fn same_origin_url(&self, base: &str, path: &str) -> Result<String> {
        let joined = Url::parse(&format!("{}/", base.trim_end_matches('/')))
            .and_then(|base| base.join(path.trim_start_matches('/')));
        if let Ok(url) = joined
            && origin_of(url.as_str()) == origin_of(&self.uri)
        {
            return Ok(url.into());
        }

        let detail = format!(
            "the catalog names a signer on {}, and its token is sent only to the catalog",
            origin_of(base)
        );
        Err(Problem::new(Cause::OtherHost, detail)
            .with_remedy("Enter the catalog's URI under that host name, or keys of your own."))
    }

    /// Gathers the items of `member` from every page. `url_start` ends in `?` or `&`.
    async fn list_all_pages(&self, url_start: &str, member: &str) -> Result<Vec<Json>> {
        let mut listed = Vec::new();
        let mut token = String::new();
        for _ in 0..MAX_PAGES {
            let url = format!("{url_start}pageToken={}", encode_segment(&token));
            let page = self.auth.fetch_json(HttpRequest::get(url), None).await?;
            listed.extend(items(&page[member]).cloned());
            match page["next-page-token"].as_str().unwrap_or_default() {
                "" => return Ok(listed),
                next if next == token => break,
                next => token = next.to_owned(),
            }
        }
        let detail = "the catalog's listing repeats itself, or is past the limit of 1,000 pages";
        Err(Problem::new(Cause::NotListable, detail).with_remedy("Open the table by its name."))
    }

    /// Lists the names of the namespaces that are directly in `parent`.
    pub(crate) async fn namespaces(&self, parent: &[String]) -> Result<BTreeSet<String>> {
        let query = if parent.is_empty() {
            String::new()
        } else {
            format!("parent={}&", self.encode_namespace(parent))
        };
        let url_start = format!("{}/namespaces?{query}", self.base);

        let is_refusal = |problem: &Problem| {
            matches!(
                problem.cause,
                Cause::BadInput | Cause::Unsupported | Cause::NotFound
            )
        };
        let listed = match self.list_all_pages(&url_start, "namespaces").await {
            Ok(listed) => listed,
            // Some catalogs refuse a parent.
            Err(problem) if !parent.is_empty() && is_refusal(&problem) => Vec::new(),
            Err(problem) => return Err(problem),
        };

        // Some catalogs ignore the parent, and give every namespace.
        let next_level = |namespace| {
            string_items(namespace)
                .strip_prefix(parent)?
                .first()
                .cloned()
        };
        Ok(listed.iter().filter_map(next_level).collect())
    }

    /// Lists the names of the tables or of the views in a namespace. The root has neither.
    pub(crate) async fn names(
        &self,
        collection: RestCollection,
        namespace: &[String],
    ) -> Result<BTreeSet<String>> {
        if namespace.is_empty() || (collection == RestCollection::Views && !self.has_views()) {
            return Ok(BTreeSet::new());
        }

        let url_start = format!(
            "{}/{}?",
            self.namespace_url(namespace),
            collection.path_segment()
        );
        let identifiers = match self.list_all_pages(&url_start, "identifiers").await {
            Ok(identifiers) => identifiers,
            // A level may exist only as the start of deeper ones.
            Err(problem) if problem.cause == Cause::NotFound => Vec::new(),
            Err(problem) => return Err(problem),
        };
        let names = identifiers
            .iter()
            .filter_map(|identifier| identifier["name"].as_str());
        Ok(names.map(str::to_owned).collect())
    }

    fn has_views(&self) -> bool {
        self.endpoints.iter().any(|endpoint| endpoint == LIST_VIEWS)
    }

    /// Gives the SQL of a view's current version, in each dialect that it has.
    pub(crate) async fn view(&self, name: &[String]) -> Result<Vec<ViewSql>> {
        let url = self.entry_url(RestCollection::Views, name)?;
        let reply = self.auth.fetch_json(HttpRequest::get(url), None).await?;

        let metadata = &reply["metadata"];
        let texts = items(&metadata["versions"])
            .filter(|version| version["version-id"] == metadata["current-version-id"])
            .flat_map(|version| items(&version["representations"]))
            .filter_map(|representation| {
                Some(ViewSql {
                    dialect: representation["dialect"].as_str()?.to_owned(),
                    sql: representation["sql"].as_str()?.to_owned(),
                })
            });
        Ok(texts.collect())
    }

    /// Whether to ask the catalog for access to a table's files. Keys that were entered for the
    /// store are used as they are, but those that sign for the catalog may not reach the store.
    pub(super) fn wants_delegation(&self) -> bool {
        let settings = self.auth.settings();
        !settings.has(ACCESS_KEY_ID) || settings.has(SIGNING_NAME)
    }

    /// Makes a GET that asks for vended credentials or remote signing, if they are wanted.
    pub(super) fn get_with_delegation(&self, url: String) -> HttpRequest {
        let request = HttpRequest::get(url);
        if self.wants_delegation() {
            request.with_header(DELEGATION_HEADER, "vended-credentials,remote-signing")
        } else {
            request
        }
    }

    /// Loads the table at `url`, with any access that the catalog grants to its files.
    pub(super) async fn load_table(&self, url: String) -> Result<LoadTableResponse> {
        let not_a_table = || {
            Problem::new(
                Cause::Corrupt,
                "the catalog's reply holds no table metadata",
            )
            .in_file(&url)
            .with_remedy("Check the catalog's URI.")
        };
        let request = self.get_with_delegation(url.clone());
        let body = self.auth.fetch_body(request, None).await?;

        let mut raw_members: BTreeMap<String, &RawValue> =
            serde_json::from_slice(&body).map_err(|error| not_a_table().caused_by(error))?;
        let metadata = raw_members.remove("metadata").ok_or_else(not_a_table)?;
        let other_members = raw_members
            .into_iter()
            .map(|(name, raw)| (name, parse_json(raw.get().as_bytes()).unwrap_or_default()));
        Ok(LoadTableResponse {
            metadata: metadata.get().into(),
            other_members: Json::Object(other_members.collect()),
        })
    }

    /// Gives a table's metadata location, if it has one, from a reply with no grant and with only
    /// the snapshots that refs name.
    pub(crate) async fn metadata_location(&self, name: &[String]) -> Result<Option<String>> {
        let url = format!(
            "{}?snapshots=refs",
            self.entry_url(RestCollection::Tables, name)?
        );
        let reply = self.auth.fetch_json(HttpRequest::get(url), None).await?;
        Ok(reply["metadata-location"].as_str().map(str::to_owned))
    }
}

async fn fetch_config(auth: &AuthSession, settings: &ConnectionSettings) -> Result<Json> {
    let query = match settings.value(WAREHOUSE) {
        Some(warehouse) => format!("?warehouse={}", encode_segment(warehouse)),
        None => String::new(),
    };
    let url = format!("{}/v1/config{query}", settings.get(URI));
    let reply = auth.fetch_json(HttpRequest::get(url), None).await;
    reply.map_err(|problem| match problem.cause {
        Cause::NotFound | Cause::BadInput => {
            problem.with_remedy("Check the warehouse, and the URI, which ends just before /v1.")
        }
        _ => problem,
    })
}

/// Joins the URI and the prefix. A link names the prefix, so it must not lead the token to another
/// path of the catalog's host.
fn base_url(uri: &str, prefix: &str) -> Result<String> {
    let decoded = percent_decode_str(prefix)
        .decode_utf8_lossy()
        .replace(char::is_whitespace, "");
    let has_dot_segment = decoded
        .split(['/', '\\', ';'])
        .any(|segment| matches!(segment, "." | ".."));
    if has_dot_segment || prefix.contains(['?', '#', '\\']) {
        return Err(
            Problem::bad_input("the prefix leads out of the catalog's path")
                .with_remedy("Clear it, or write it without ?, # or dots as a folder."),
        );
    }

    let url = format!("{uri}/v1/{}", prefix.trim_matches('/'));
    Ok(url.trim_end_matches('/').to_owned())
}
