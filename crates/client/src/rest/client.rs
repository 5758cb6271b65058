//! Reads a REST catalog: its configuration, its listings, its views and its tables.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use icesonde_core::name::dotted_name;
use icesonde_core::{Cause, Problem, Result};
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;
use url::Url;

use super::auth::AuthSession;
use super::delegation_asked::DelegationAsked;
use super::endpoints::AnnouncedEndpoints;
use crate::catalog::{ViewDefinition, ViewSql};
use crate::http::HttpRequest;
use crate::http_client::HttpClient;
use crate::json::{PropertyMap, items, members, string_items};
use crate::platform::Platform;
use crate::settings::{ConnectionSettings, PREFIX, URI, VIEWS_SUPPORTED, WAREHOUSE};
use crate::urls::{encode_segment, is_only_dots, origin_of};

const MAX_PAGES: usize = 1000;
/// The spec's unit separator, percent-encoded.
const DEFAULT_SEPARATOR: &str = "%1F";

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
    /// The URI that the catalog gives for itself, which may be another than it is reached at.
    announced_uri: String,
    pub(crate) endpoints: AnnouncedEndpoints,
    /// The most that the catalog has not yet refused to give with a table.
    pub(super) delegation_asked: RefCell<DelegationAsked>,
    /// The catalog's own defaults, under its overrides.
    pub(super) config: PropertyMap,
}

/// The two kinds of named thing that a namespace holds, each under a path of its own.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RestCollection {
    Tables,
    Views,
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
        let auth = AuthSession::new(client.clone(), settings)?;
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
        let is_behind_site = is_on_site(&client, settings.get(URI));
        let uri = if origin_of(effective(URI)) == origin_of(settings.get(URI)) && !is_behind_site {
            effective(URI)
        } else {
            settings.get(URI)
        };
        let uri = uri.trim_end_matches('/');
        let separator = match effective("namespace-separator") {
            "" => DEFAULT_SEPARATOR,
            separator => separator,
        };
        let endpoints =
            AnnouncedEndpoints::new(&reply["endpoints"], effective(VIEWS_SUPPORTED) == "true");
        auth.adopt_config(&defaults, &overrides);

        Ok(Rc::new(Self {
            client,
            auth,
            base: base_url(uri, effective(PREFIX))?,
            uri: uri.to_owned(),
            separator: separator.to_owned(),
            announced_uri: effective(URI).trim_end_matches('/').to_owned(),
            endpoints,
            delegation_asked: RefCell::default(),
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
                .with_remedy("Write the name as namespace.table.")),
        }
    }

    /// Joins the parts of a signer's URL. It must lead to the catalog's origin, as the token goes
    /// to it.
    pub(super) fn signer_url(&self, base: &str, path: &str) -> Result<String> {
        let joined = Url::parse(&format!("{}/", base.trim_end_matches('/')))
            .and_then(|base| base.join(path.trim_start_matches('/')))
            .map(String::from)
            .unwrap_or_default();

        // Behind a proxy, a catalog names its signer by the host and the path that it sees.
        let below_uri = if is_on_site(&self.client, &self.uri) {
            joined.find("/v1/").map(|start| &joined[start..])
        } else {
            joined.strip_prefix(&self.announced_uri)
        };
        if let Some(path) = below_uri.filter(|path| path.starts_with('/')) {
            return Ok(format!("{}{path}", self.uri));
        }
        if !joined.is_empty() && origin_of(&joined) == origin_of(&self.uri) {
            return Ok(joined);
        }

        let detail = format!(
            "the catalog names a signer on {}, but the catalog's token is sent only to the catalog",
            origin_of(base)
        );
        Err(Problem::new(Cause::OtherHost, detail)
            .with_remedy("Enter a catalog URI with that host name, or your own storage keys."))
    }

    /// Says why the launcher would forward no write, if this is its catalog.
    pub(crate) fn launcher_write_refusal(&self) -> Option<Problem> {
        let launcher = self.client.platform.launcher()?;
        launcher
            .write_refusal
            .filter(|_| self.auth.settings().names_launcher_catalog())
    }

    /// Gathers the items of `member` from every page. `url_start` ends in `?` or `&`.
    async fn list_all_pages(&self, url_start: &str, member: &str) -> Result<Vec<Json>> {
        let mut listed = Vec::new();
        let mut token = String::new();
        for _ in 0..MAX_PAGES {
            let url = format!("{url_start}pageToken={}", encode_segment(&token));
            let page = self.auth.fetch_json(HttpRequest::get(url), None).await?;
            listed.extend(items(&page[member]).cloned());
            // S3 Tables has been seen to use the second name.
            let next_token = page["next-page-token"]
                .as_str()
                .or(page["nextPageToken"].as_str());
            match next_token.unwrap_or_default() {
                "" => return Ok(listed),
                next if next == token => break,
                next => token = next.to_owned(),
            }
        }
        let detail = "the catalog's listing repeats itself, or exceeds the limit of 1,000 pages";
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
        if namespace.is_empty()
            || (collection == RestCollection::Views && !self.endpoints.has_views())
        {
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

    /// Gives the SQL of a view's current version, in each dialect that it has.
    pub(crate) async fn view(&self, name: &[String]) -> Result<ViewDefinition> {
        let url = self.entry_url(RestCollection::Views, name)?;
        let reply = self.auth.fetch_json(HttpRequest::get(url), None).await?;

        let metadata = &reply["metadata"];
        let mut versions = items(&metadata["versions"]);
        let Some(version) =
            versions.find(|version| version["version-id"] == metadata["current-version-id"])
        else {
            return Ok(ViewDefinition::default());
        };
        let texts = items(&version["representations"]).filter_map(|representation| {
            Some(ViewSql {
                dialect: representation["dialect"].as_str()?.to_owned(),
                sql: representation["sql"].as_str()?.to_owned(),
            })
        });
        let columns = items(&metadata["schemas"])
            .filter(|schema| schema["schema-id"] == version["schema-id"])
            .flat_map(|schema| items(&schema["fields"]))
            .filter_map(|field| field["name"].as_str());
        let namespace = items(&version["default-namespace"]).filter_map(|level| level.as_str());
        let query_columns = metadata["properties"]["spark.query-column-names"].as_str();
        let query_columns = query_columns.into_iter().flat_map(|names| names.split(','));
        Ok(ViewDefinition {
            texts: texts.collect(),
            default_catalog: version["default-catalog"].as_str().map(str::to_owned),
            default_namespace: namespace.map(str::to_owned).collect(),
            columns: columns.map(str::to_owned).collect(),
            query_columns: query_columns.map(str::to_owned).collect(),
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

/// Whether a URI is on the page's own origin, and so leads through the site's proxy.
fn is_on_site(client: &HttpClient, uri: &str) -> bool {
    origin_of(uri) == origin_of(&client.platform.site_url())
}

async fn fetch_config(auth: &AuthSession, settings: &ConnectionSettings) -> Result<Json> {
    let query = match settings.value(WAREHOUSE) {
        Some(warehouse) => format!("?warehouse={}", encode_segment(warehouse)),
        None => String::new(),
    };
    let url = format!("{}/v1/config{query}", settings.get(URI));
    let reply = auth.fetch_json(HttpRequest::get(url), None).await;
    reply.map_err(|problem| match problem.cause {
        Cause::NotFound | Cause::BadInput => problem
            .with_remedy("Check the warehouse, and the catalog URI, which ends just before /v1."),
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
            Problem::bad_input("the prefix points outside the catalog's path")
                .with_remedy("Clear the prefix, or write it without ?, #, or a . or .. segment."),
        );
    }

    let url = format!("{uri}/v1/{}", prefix.trim_matches('/'));
    Ok(url.trim_end_matches('/').to_owned())
}
