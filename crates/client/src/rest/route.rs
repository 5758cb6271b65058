//! Where a request to a catalog is sent, once it has been signed for the catalog's own address.

use icesonde_core::{Problem, Result};

use crate::platform::Platform;
use crate::settings::{CATALOG_PROXY_PATH, ConnectionSettings, LAUNCHER_CATALOG_SCHEME, URI};
use crate::urls::{is_plain_name, origin_of};

/// A way to a catalog through the site: by a proxy path, or by the launcher.
pub(super) struct CatalogRoute {
    /// The start of the URLs that go this way.
    from: String,
    /// What takes the place of that start.
    to: String,
}

impl CatalogRoute {
    /// Gives the way that `settings` ask for, or `None` if requests go straight to the catalog.
    pub(super) fn new(
        platform: &dyn Platform,
        settings: &ConnectionSettings,
    ) -> Result<Option<Self>> {
        let site = platform.site_url();
        let uri = settings.get(URI);
        let Some(name) = uri.strip_prefix(LAUNCHER_CATALOG_SCHEME) else {
            let proxy = settings.proxy_url(CATALOG_PROXY_PATH, &site)?;
            return Ok(proxy.map(|to| Self {
                from: origin_of(uri),
                to,
            }));
        };

        if platform.launcher().is_none() || !is_plain_name(name) {
            return Err(Problem::bad_input(
                "this catalog can be reached only through the launcher",
            )
            .with_remedy("Run icesonde --catalog NAME, and open the address that it prints."));
        }
        Ok(Some(Self {
            from: uri.to_owned(),
            to: format!("{site}catalog/{name}"),
        }))
    }

    /// Gives the URL to send to. One on another host, such as a token server's, stays as it is.
    pub(super) fn apply(&self, url: String) -> String {
        match url.strip_prefix(&self.from) {
            Some(path) if path.starts_with('/') => format!("{}{path}", self.to),
            _ => url,
        }
    }
}
