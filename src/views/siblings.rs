//! Finds the tables that the open one is among. Nothing here tracks a signal.

use leptos::prelude::*;

use crate::state::{App, DEMO_TABLES, RankingCandidates};

/// All the tables of the demo or of a local folder.
pub struct SiblingTables {
    /// What the sidebar calls them together.
    pub title: &'static str,
    /// Their locations, with that of the one that is open.
    pub locations: Vec<String>,
}

/// Lists the tables of the demo or of the local folder, if one of them is open.
pub fn sibling_tables(app: App) -> Option<SiblingTables> {
    let route = app.router.route.read_untracked();
    let (scheme, _) = route.target.as_ref()?.location.split_once("://")?;
    match scheme {
        "demo" => Some(SiblingTables {
            title: "Demo catalog",
            locations: DEMO_TABLES.map(str::to_owned).to_vec(),
        }),
        "local" => Some(SiblingTables {
            title: "Local folder",
            locations: app.local_locations.get_untracked(),
        }),
        _ => None,
    }
}

/// Returns the open table's catalog, or else its demo or local folder if that has several tables.
pub fn ranking_candidates(app: App) -> Option<RankingCandidates> {
    if let Some(catalog) = app.tree.browsed.get_untracked() {
        return Some(RankingCandidates::Catalog(catalog));
    }
    let locations = sibling_tables(app)?.locations;
    (locations.len() > 1).then_some(RankingCandidates::Locations(locations))
}
