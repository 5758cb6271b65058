//! Controls whose state is in the URL.

use icesonde_ui_model::route::Route;
use leptos::prelude::*;
use web_sys::Event;

use crate::state::Router;

/// A row of links, of which one is current.
#[component]
pub fn Choices<T: Copy + PartialEq + Send + Sync + 'static>(
    /// What a screen reader calls the row.
    label: &'static str,
    /// Each link's text, and the value that it chooses.
    options: Vec<(&'static str, T)>,
    current: Memo<T>,
    /// Writes a value to the route.
    choose: fn(&mut Route, T),
) -> impl IntoView {
    let router = Router::get();
    let links = options.into_iter().map(|(text, value)| {
        view! {
            <a
                href=move || router.href(|route| choose(route, value))
                aria-current=move || (current.get() == value).then_some("true")
            >
                {text}
            </a>
        }
    });
    view! { <nav class="choices" aria-label=label>{links.collect_view()}</nav> }
}

/// A view's tabs, of which the route's `tab` chooses one.
#[derive(Clone, Copy)]
pub struct Tabs {
    options: &'static [(&'static str, &'static str)],
    /// The name of the tab that is chosen.
    pub current: Memo<&'static str>,
}

/// Follows the route's `tab` among `options`, each a text and a name. The first is the default.
pub fn use_tabs(options: &'static [(&'static str, &'static str)]) -> Tabs {
    let in_url = Router::get().select(|route| route.parameters.tab.clone());
    let current = Memo::new(move |_| {
        let named = in_url.with(|in_url| {
            options
                .iter()
                .find(|(_, name)| Some(*name) == in_url.as_deref())
        });
        named.or(options.first()).map_or("", |(_, name)| *name)
    });
    Tabs { options, current }
}

/// The links that choose among a view's tabs.
#[component]
pub fn TabLinks(tabs: Tabs) -> impl IntoView {
    let choose =
        |route: &mut Route, name: &'static str| route.parameters.tab = Some(name.to_owned());
    view! { <Choices label="Tabs" options=tabs.options.to_vec() current=tabs.current choose /> }
}

/// A labelled box for a text that lives in the URL.
#[component]
pub fn RouteInput(
    label: &'static str,
    #[prop(into)] placeholder: String,
    /// The id of a `datalist` to offer.
    #[prop(optional)]
    list: Option<&'static str>,
    /// Reads the text from the route.
    get: fn(&Route) -> Option<String>,
    /// Writes the trimmed text to the route.
    set: fn(&mut Route, &str),
) -> impl IntoView {
    let router = Router::get();
    let value = router.select(get);
    let on_change =
        move |event: Event| router.go(|route| set(route, event_target_value(&event).trim()));
    view! {
        <label class="dropdown">
            {label}
            <input
                class="code"
                list=list
                placeholder=placeholder
                spellcheck="false"
                autocomplete="off"
                prop:value=move || value.get().unwrap_or_default()
                on:change=on_change
            />
        </label>
    }
}

/// A labelled `select` for a value that lives in the URL.
#[component]
pub fn Dropdown(
    label: &'static str,
    /// Each option's value and text.
    options: Vec<(String, String)>,
    current: String,
    /// Writes a value to the route.
    choose: fn(&mut Route, String),
) -> impl IntoView {
    let router = Router::get();
    let on_change =
        move |event: Event| router.go(|route| choose(route, event_target_value(&event)));
    let options = options.into_iter().map(|(value, text)| {
        let is_current = value == current;
        view! { <option value=value prop:selected=is_current>{text}</option> }
    });
    view! {
        <label class="dropdown">
            {label}
            <select on:change=on_change>{options.collect_view()}</select>
        </label>
    }
}
