use icesonde_core::{file_name, parent};
use icesonde_ui_model::commands::{INVESTIGATIONS, TABLE_VIEWS, diagnoses};
use icesonde_ui_model::route::{OpenTarget, Route, View};
use leptos::prelude::*;

use super::catalog::tree;
use crate::state::{App, DEMO_TABLES, RankingCandidates};

const SIBLINGS_LISTED: usize = 500;

pub fn sidebar(views: &[(&'static str, View)], current: Memo<View>) -> AnyView {
    let app = App::get();
    let link = |(name, view): (&'static str, View)| {
        let is_current =
            move || current.get() == view || (view == View::Files && current.get() == View::File);
        view! { <a href=move || app.href(|route| route.show(view)) hidden=move || view == View::Change && app.writing.is_site_read_only() aria-current=move || is_current().then_some("page") data-tip=icesonde_ui_model::glossary::explain(name)>{name}</a> }
    };
    let more = (views == TABLE_VIEWS).then(|| {
        let links = diagnoses().into_iter().chain(neighbours(app).map(|_| ("All tables", View::Ranking))).map(link);
        view! { <h2>"Diagnose"</h2>{links.collect_view()}<h2>"Investigate"</h2>{Vec::from(INVESTIGATIONS.map(link))} }
    });
    let links = views.iter().copied().map(link);
    let catalog = app.tree.browsing.get_untracked().map(|browsing| {
        let (title, href) = (
            browsing.catalog.title(),
            browsing.href(&browsing.catalog.location()),
        );
        view! { <h2><a href=href>{title}</a></h2>{tree(browsing)} }.into_any()
    });
    view! { <nav class="sidebar" aria-label="Views">{links.collect_view()}{more}{catalog.or_else(|| siblings(app))}</nav> }
        .into_any()
}

/// All the tables of the demo or of a local folder, if one of them is open, with a title.
pub fn sibling_locations(app: App) -> Option<(&'static str, Vec<String>)> {
    app.route.with_untracked(
        |route| match route.place.as_ref()?.location.split_once("://")?.0 {
            "demo" => Some(("Demo catalog", DEMO_TABLES.map(str::to_owned).to_vec())),
            "local" => Some(("Local folder", app.local_entrances.get_untracked())),
            _ => None,
        },
    )
}

/// The tables of the open table's catalog, or of its demo or local folder if that has several.
pub fn neighbours(app: App) -> Option<RankingCandidates> {
    let siblings = || {
        sibling_locations(app)
            .filter(|(_, all)| all.len() > 1)
            .map(|(_, all)| RankingCandidates::Locations(all))
    };
    app.tree
        .browsing
        .get_untracked()
        .map(RankingCandidates::Catalog)
        .or_else(siblings)
}

fn siblings(app: App) -> Option<AnyView> {
    let open = app
        .route
        .with_untracked(|route| Some(route.place.as_ref()?.location.clone()))?;
    let (title, all) = sibling_locations(app)?;
    let listed = &all[..all.len().min(SIBLINGS_LISTED)];
    let groups = listed.chunk_by(|a, b| parent(a) == parent(b)).map(|group| {
        let links = group.iter().map(|location| {
            let href = Route::opening(OpenTarget::at(location)).fragment();
            let is_open = open == *location || open.starts_with(&format!("{location}/"));
            view! { <a class="sibling" class:open=is_open href=href title=location.clone()>{Some(file_name(location)).filter(|name| *name != "*").unwrap_or("all files").to_owned()}</a> }
        });
        view! { <p class="folder">{file_name(parent(&group[0])).to_owned()}</p>{links.collect_view()} }
    });
    let more = (all.len() > listed.len())
        .then(|| view! { <p class="folder">"and "{all.len() - listed.len()}" more"</p> });
    (all.len() > 1).then(|| view! { <h2>{title}</h2>{groups.collect_view()}{more} }.into_any())
}
