//! Moves the user's attention: the keyboard's focus, and what is scrolled into sight.

use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

/// The element id of the filter's box.
pub const FILTER_ID: &str = "filter";

/// Gives an HTML element the focus, if there is one and it can take it.
pub fn focus(element: Option<Element>) {
    if let Some(element) = element {
        let element: HtmlElement = element.unchecked_into();
        element.focus().unwrap_or_default();
    }
}

/// Moves the focus to the filter's box, if the page has one.
pub fn focus_filter() {
    focus(document().get_element_by_id(FILTER_ID));
}

/// Moves the focus to the view, past the top bar and the sidebar.
pub fn focus_view() {
    focus(document().query_selector("main").ok().flatten());
}

/// Scrolls an element to the bottom of the window in the next frame, when it has its new content.
pub fn scroll_into_view_soon(element: NodeRef<Div>) {
    request_animation_frame(move || {
        if let Some(element) = element.try_get_untracked().flatten() {
            element.scroll_into_view_with_bool(false);
        }
    });
}
