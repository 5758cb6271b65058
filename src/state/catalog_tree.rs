//! The catalog that is being browsed, which outlives each table that is opened from it.

use std::collections::BTreeSet;
use std::rc::Rc;

use icesonde_client::CatalogClient;
use icesonde_client::settings::WAREHOUSE;
use icesonde_client::settings::saved::AuthKind;
use icesonde_ui_model::route::{OpenTarget, Route};
use leptos::prelude::*;
use send_wrapper::SendWrapper;

#[derive(Clone)]
pub struct BrowsedCatalog {
    pub catalog: SendWrapper<Rc<CatalogClient>>,
    pub auth: AuthKind,
}

impl BrowsedCatalog {
    /// For a location in this catalog.
    pub fn place(&self, location: &str) -> OpenTarget {
        OpenTarget {
            settings: self.catalog.link_settings(),
            auth: self.auth,
            ..OpenTarget::at(location)
        }
    }

    pub fn href(&self, location: &str) -> String {
        Route::opening(self.place(location)).fragment()
    }

    pub fn holds(&self, place: &OpenTarget) -> bool {
        // The link with which a warehouse is first opened names it only as the location.
        let is_root = !place.settings.has(WAREHOUSE)
            && Some(place.location.trim_end_matches('/')) == self.catalog.root();
        let own = self
            .catalog
            .link_settings()
            .only(|name| !is_root || name != WAREHOUSE);
        place.auth == self.auth && place.settings == own
    }
}

impl PartialEq for BrowsedCatalog {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.catalog, &other.catalog)
    }
}

#[derive(Clone, Copy, Default)]
pub struct CatalogTree {
    pub browsing: RwSignal<Option<BrowsedCatalog>>,
    pub expanded: RwSignal<BTreeSet<Vec<String>>>,
    pub search: RwSignal<String>,
    /// How often the user has had it listed again.
    pub refreshes: RwSignal<u32>,
    /// Fires when a level has been listed.
    pub listed: Trigger,
}

impl CatalogTree {
    /// Unfolds the way to `name`.
    pub fn show(self, browsing: Option<BrowsedCatalog>, name: &[String]) {
        if *self.browsing.read_untracked() != browsing {
            self.browsing.set(browsing);
            self.expanded.set(BTreeSet::new());
            self.search.set(String::new());
        }
        self.expanded
            .write()
            .extend((1..=name.len()).map(|depth| name[..depth].to_vec()));
    }
}
