use icesonde_present::route::{Place, Route, View};
use icesonde_storage::{file_name, parent};
use leptos::prelude::*;

use crate::state::{App, DEMO_TABLES};

pub const TABLE_VIEWS: [(&str, View); 8] = [
    ("Overview", View::Overview),
    ("History", View::History),
    ("Files", View::Files),
    ("Partitions", View::Partitions),
    ("Schema", View::Schema),
    ("Metadata tree", View::Metadata),
    ("Data", View::Data),
    ("Query", View::Query),
];
/// For a Parquet file. Other files have all but the first.
pub const FILE_VIEWS: [(&str, View); 3] = [("File", View::Overview), ("Data", View::Data), ("Query", View::Query)];
const SIBLINGS_LISTED: usize = 500;

pub fn sidebar(views: &[(&'static str, View)], current: Memo<View>) -> AnyView {
    let app = App::get();
    let links = views.iter().map(|&(name, view)| {
        let is_current = move || current.get() == view || (view == View::Files && current.get() == View::File);
        view! { <a href=move || app.href(|route| route.show(view)) aria-current=move || is_current().then_some("page")>{name}</a> }
    });
    view! { <nav class="sidebar" aria-label="Views">{links.collect_view()}{siblings(app)}</nav> }.into_any()
}

/// All the tables of the demo or of a local folder, if one of them is open, with a title.
pub fn sibling_locations(app: App) -> Option<(&'static str, Vec<String>)> {
    app.route.with_untracked(|route| match route.place.as_ref()?.location.split_once("://")?.0 {
        "demo" => Some(("Demo catalog", DEMO_TABLES.map(str::to_owned).to_vec())),
        "local" => Some(("Local folder", app.local_entrances.get_untracked())),
        _ => None,
    })
}

fn siblings(app: App) -> Option<AnyView> {
    let open = app.route.with_untracked(|route| Some(route.place.as_ref()?.location.clone()))?;
    let (title, all) = sibling_locations(app)?;
    let listed = &all[..all.len().min(SIBLINGS_LISTED)];
    let groups = listed.chunk_by(|a, b| parent(a) == parent(b)).map(|group| {
        let links = group.iter().map(|location| {
            let href = Route::opening(Place { location: location.clone(), ..Place::default() }).fragment();
            let is_open = open == *location || open.starts_with(&format!("{location}/"));
            view! { <a class="sibling" class:open=is_open href=href title=location.clone()>{Some(file_name(location)).filter(|name| *name != "*").unwrap_or("all files").to_owned()}</a> }
        });
        view! { <p class="folder">{file_name(parent(&group[0])).to_owned()}</p>{links.collect_view()} }
    });
    let more =
        (all.len() > listed.len()).then(|| view! { <p class="folder">"and "{all.len() - listed.len()}" more"</p> });
    (all.len() > 1).then(|| view! { <h2>{title}</h2>{groups.collect_view()}{more} }.into_any())
}
