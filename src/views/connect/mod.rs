//! The form that opens a table or a catalog.

mod check;
mod paste;
mod saved;
mod settings;

use icesonde_client::settings::saved::AuthKind;
use icesonde_client::settings::{ENDPOINT, SIGNER};
use icesonde_core::Problem;
use icesonde_ui_model::form::OpenForm;
use icesonde_ui_model::route::{OpenTarget, Route};
use icesonde_ui_model::secret_store::MissingInput;
use leptos::html::Div;
use leptos::prelude::*;
use web_sys::SubmitEvent;

pub use self::saved::connections_card;
pub use self::settings::secret_field;
use crate::prompts::with_secret_store;
use crate::state::{App, OpenState};
use crate::widgets::{Card, note, problem, switch};

pub fn connect_card() -> AnyView {
    let (app, form) = (App::get(), RwSignal::new(OpenForm::default()));
    // What the form itself has just sent stays as it was typed.
    let is_sent = StoredValue::new(false);
    let entry = app.select(Route::entry);
    Effect::new(move || {
        let place = entry
            .get()
            .or_else(|| app.last_typed.get_value())
            .filter(|place| !place.location.starts_with("demo:"));
        let is_own = |place: &OpenTarget| {
            is_sent.get_value()
                && (place.auth == AuthKind::Presigned
                    || app.last_typed.get_value().as_ref() == Some(place))
        };
        if let Some(place) = place.filter(|place| !is_own(place)) {
            form.set(OpenForm::of(&with_secret_store(|vault| {
                vault.filled(&place)
            })));
        }
        is_sent.set_value(false);
    });
    let (checking, pasting) = (
        check::ConnectionCheck::new(form),
        paste::PasteState::new(form),
    );
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        checking.clear();
        let before = entry.get_untracked();
        form.with_untracked(OpenForm::entrance)
            .map_or_else(|failure| app.fail(failure), |entrance| app.open(&entrance));
        is_sent.set_value(entry.get_untracked() != before);
    };
    // On a short screen, the result lies below the form's end.
    let result = NodeRef::<Div>::new();
    Effect::new(move || {
        if checking.is_shown()
            || matches!(
                *app.opening.read(),
                OpenState::Failed(_) | OpenState::Needs(_)
            )
        {
            let reveal = move || {
                result
                    .try_get_untracked()
                    .flatten()
                    .map(|result| result.scroll_into_view_with_bool(false))
            };
            request_animation_frame(move || reveal().unwrap_or_default());
        }
    });
    let is_rest = Memo::new(move |_| form.read().is_rest);
    let kinds = move || {
        let kind = move |text, value| {
            view! { <button type="button" aria-pressed=move || (is_rest.get() == value).to_string() on:click=move |_| form.write().is_rest = value>{text}</button> }
        };
        view! { <div class="choices" role="group" aria-label="Kind of connection">{kind("Object storage", false)}{kind("REST catalog", true)}</div> }
    };
    view! {
        <Card title="Connect" tools=kinds>
            <form on:submit=submit on:paste=move |event| pasting.take_from(&event) autocomplete="off">
                {switch(is_rest, move |is_rest| if is_rest { settings::for_rest(form) } else { settings::for_storage(form) })}
                {pasting.view()}
                {saved::save_section(form)}
                <div class="actions">
                    <button type="submit" class="primary">"Open"</button>
                    <button type="button" on:click=move |_| checking.start()>"Check connection"</button>
                    <span class="hint" hidden=move || form.read().settings.has(SIGNER)>"Keys stay in this tab's memory."</span>
                </div>
                <div node_ref=result>{move || if checking.is_shown() { checking.view() } else { outcome(app) }}</div>
            </form>
        </Card>
    }
    .into_any()
}

/// How the opening goes.
pub fn outcome(app: App) -> AnyView {
    let check_first = || {
        "Secrets are not kept in a link, nor in a connection that was saved without them. Check first that you know the addresses above.".to_owned()
    };
    match app.opening.get() {
        OpenState::Nothing | OpenState::Open(_) | OpenState::Catalog(_) => ().into_any(),
        OpenState::Failed(failure) => (problem(&failure), super::change::start_link(&failure)).into_any(),
        OpenState::Needs(MissingInput::Secret(AuthKind::Presigned)) => {
            note("Paste the presigned URL again.", "A link never holds its signature.".to_owned())
        }
        OpenState::Needs(MissingInput::Secret(AuthKind::Token)) => {
            let server = app.route.with(|route| route.place.as_ref()?.settings.foreign_token_server());
            let warning = server.map(|server| {
                format!("The link would send a client credential to {server}, which is not the catalog's host. ")
            });
            note("Enter the token or credential to go on.", warning.unwrap_or_default() + &check_first())
        }
        OpenState::Needs(MissingInput::Secret(_)) => note("Enter the keys to go on.", check_first()),
        OpenState::Needs(MissingInput::Consent) => {
            let store = app.route.with(|route| Some(route.place.as_ref()?.settings.get(ENDPOINT).to_owned()));
            let store = store.filter(|store| !store.is_empty()).unwrap_or_else(|| "a path on this site".to_owned());
            note(
                "Press Open if you know this store.",
                format!("The link would use any keys that the catalog gives you on {store}."),
            )
        }
        OpenState::Busy => view! {
            <div class="notice with-button" role="status">
                <p>"Opening…"</p>
                <button type="button" on:click=move |_| app.fail(Problem::cancelled())>"Cancel"</button>
            </div>
        }
        .into_any(),
    }
}
