//! Controls whose state is in the URL.

use icesonde_ui_model::route::Route;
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
pub fn tabs(
    options: &'static [(&'static str, &'static str)],
) -> (Memo<&'static str>, impl Fn() -> AnyView + Copy) {
    let asked = App::get().select(|route| route.local.tab.clone());
    let current = Memo::new(move |_| {
        let named = asked.with(|asked| {
            options
                .iter()
                .find(|(_, name)| Some(*name) == asked.as_deref())
        });
        named.or(options.first()).map_or("", |(_, name)| *name)
    });
    (current, move || {
        choices("Tabs", options, current, |route, name| {
            route.local.tab = Some(name.to_owned())
        })
    })
}

/// A labelled text. `list` is the id of a `datalist` to offer.
pub fn text_choice(
    label: &'static str,
    hint: String,
    list: Option<&'static str>,
    get: fn(&Route) -> Option<String>,
    set: fn(&mut Route, &str),
) -> AnyView {
    let app = App::get();
    let value = app.select(get);
    view! {
        <label class="dropdown">
            {label}
            <input class="code" list=list placeholder=hint spellcheck="false" autocomplete="off" prop:value=move || value.get().unwrap_or_default() on:change=move |event| app.go(|route| set(route, event_target_value(&event).trim())) />
        </label>
    }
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
