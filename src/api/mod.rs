//! `window.icesonde`, the scripting interface. Its members are public, and stay as they are.

mod changes;
mod health;
mod js;
mod rows;
mod table;

use js_sys::Reflect;
use leptos::prelude::window;

use self::js::{method, object};
use crate::state::App;

/// Defines `window.icesonde`.
pub fn install(app: App) {
    let open = method(move |[location, options, _]| table::open(app, location, options));
    let propose = method(move |arguments| changes::propose(app, arguments));
    let api = object([("open", open), ("propose", propose)]);
    Reflect::set(&window(), &"icesonde".into(), &api).unwrap_or_default();
}
