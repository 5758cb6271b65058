//! Controls whose state is in the URL.

use icesonde_present::route::Route;
use leptos::prelude::*;

use crate::state::App;

/// A row of links, of which one is current.
pub fn choices<T: Copy + PartialEq + Send + Sync + 'static>(
    label: &'static str,
    options: &[(&'static str, T)],
    current: Memo<T>,
    choose: fn(&mut Route, T),
) -> AnyView {
    let app = App::get();
    let links = options.iter().map(|&(name, value)| {
        let href = move || app.href(|route| choose(route, value));
        view! { <a href=href aria-current=move || (current.get() == value).then_some("true")>{name}</a> }
    });
    view! { <nav class="choices" aria-label=label>{links.collect_view()}</nav> }.into_any()
}

/// Choices for the route's `tab`, as (label, name). The first is the default.
pub fn tabs(options: &'static [(&'static str, &'static str)]) -> (Memo<&'static str>, impl Fn() -> AnyView + Copy) {
    let asked = App::get().select(|route| route.local.tab.clone());
    let current = Memo::new(move |_| {
        let named = asked.with(|asked| options.iter().find(|(_, name)| Some(*name) == asked.as_deref()));
        named.or(options.first()).map_or("", |(_, name)| *name)
    });
    (current, move || choices("Tabs", options, current, |route, name| route.local.tab = Some(name.to_owned())))
}

/// Draws `current` afresh each time that it changes, so that no state or element carries over.
pub fn switch<T: Clone + PartialEq + Send + Sync + 'static>(
    current: Memo<T>,
    draw: impl Fn(T) -> AnyView + Clone + Send + 'static,
) -> AnyView {
    let changes = Memo::new(move |last: Option<&u32>| {
        current.track();
        last.map_or(0, |last| last + 1)
    });
    view! { <For each=move || [changes.get()] key=|change| *change children=move |_| draw(current.get_untracked()) /> }
        .into_any()
}

/// A labelled `select` of (value, text).
pub fn dropdown(
    label: &'static str,
    options: Vec<(String, String)>,
    current: &str,
    choose: fn(&mut Route, String),
) -> AnyView {
    let app = App::get();
    let options = options.into_iter().map(|(value, text)| {
        let is_current = value == current;
        view! { <option value=value prop:selected=is_current>{text}</option> }
    });
    view! {
        <label class="dropdown">
            {label}
            <select on:change=move |event| app.go(|route| choose(route, event_target_value(&event)))>
                {options.collect_view()}
            </select>
        </label>
    }
    .into_any()
}
