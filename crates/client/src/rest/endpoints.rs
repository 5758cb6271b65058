//! The requests that a catalog says it serves.

use icesonde_core::catalog::RestEndpoint;
use serde_json::Value as Json;

use crate::json::string_items;

const NAMESPACES: &str = "/v1/{prefix}/namespaces";

/// The `endpoints` of a catalog's configuration, each as its method and its path.
pub(crate) struct AnnouncedEndpoints {
    announced: Vec<String>,
    /// Whether a setting says that the catalog has views, whatever it announces.
    is_told_of_views: bool,
}

impl AnnouncedEndpoints {
    /// Reads the list, which a catalog may leave out.
    pub(super) fn new(list: &Json, is_told_of_views: bool) -> Self {
        Self {
            announced: string_items(list),
            is_told_of_views,
        }
    }

    /// Catalogs differ in what they call a path's parameters, and in whether it has a prefix.
    fn has(&self, method: &str, path: &str) -> bool {
        let shape = |endpoint: &str| -> Vec<String> {
            endpoint
                .split([' ', '/'])
                .filter(|part| !part.is_empty() && *part != "{prefix}")
                .map(|part| if part.starts_with('{') { "{}" } else { part }.to_owned())
                .collect()
        };
        let wanted = shape(&format!("{method} {path}"));
        self.announced
            .iter()
            .any(|endpoint| shape(endpoint) == wanted)
    }

    fn has_in_namespace(&self, method: &str, path: &str) -> bool {
        self.has(method, &format!("{NAMESPACES}/{{namespace}}{path}"))
    }

    /// Whether the catalog lists views.
    pub(super) fn has_views(&self) -> bool {
        self.is_told_of_views || self.has_in_namespace("GET", "/views")
    }

    /// Whether the catalog gives a table's credentials without its metadata.
    pub(super) fn has_credentials(&self) -> bool {
        self.has_in_namespace("GET", "/tables/{table}/credentials")
    }

    /// Whether the catalog signs requests at a path of each table's own.
    pub(super) fn has_table_signer(&self) -> bool {
        self.announced
            .iter()
            .any(|endpoint| endpoint.ends_with("/sign"))
    }

    /// Lists the changes that the catalog does not take. One that announces nothing is held to take
    /// them all, as the specification says.
    pub(crate) fn missing_changes(&self) -> Vec<RestEndpoint> {
        let is_announced = |endpoint: &RestEndpoint| match endpoint {
            RestEndpoint::CreateNamespace => self.has("POST", NAMESPACES),
            RestEndpoint::DropNamespace => self.has_in_namespace("DELETE", ""),
            RestEndpoint::CreateTable => self.has_in_namespace("POST", "/tables"),
            RestEndpoint::RegisterTable => self.has_in_namespace("POST", "/register"),
            RestEndpoint::UpdateTable => self.has_in_namespace("POST", "/tables/{table}"),
            RestEndpoint::RenameTable => self.has("POST", "/v1/{prefix}/tables/rename"),
            RestEndpoint::DropTable => self.has_in_namespace("DELETE", "/tables/{table}"),
        };
        RestEndpoint::ALL
            .into_iter()
            .filter(|endpoint| !self.announced.is_empty() && !is_announced(endpoint))
            .collect()
    }
}
