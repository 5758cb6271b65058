//! Puts the form's parts together, and opens what it describes.

use icesonde_client::settings::SIGNER;
use icesonde_client::settings::saved::AuthKind;
use icesonde_ui_model::form::OpenForm;
use icesonde_ui_model::route::{OpenTarget, Route};
use leptos::html::Div;
use leptos::prelude::*;
use web_sys::SubmitEvent;

use super::check::{CheckResults, ConnectionCheck};
use super::outcome::{OpenOutcome, OpenOutcomeNotice};
use super::paste::{PasteSection, PasteState};
use super::save::SaveSection;
use super::settings::{RestSettings, StorageSettings};
use crate::secrets::with_secret_store;
use crate::state::{App, OpenState};
use crate::views::focus::scroll_into_view_soon;
use crate::widgets::{Card, Switch};

/// The form that opens a table or a catalog. It starts with what the URL names.
#[component]
pub fn ConnectCard() -> impl IntoView {
    let app = App::get();
    let form = RwSignal::new(OpenForm::default());
    let target_in_url = app.router.select(Route::opened_target);

    // What the form itself has just sent stays as it was typed.
    let was_just_sent = StoredValue::new(false);
    let is_from_form = move |target: &OpenTarget| {
        was_just_sent.get_value()
            && (target.auth == AuthKind::Presigned
                || app.last_typed.get_value().as_ref() == Some(target))
    };
    Effect::new(move || {
        let target = target_in_url.get().or_else(|| app.last_typed.get_value());
        if let Some(target) = target
            && !target.location.starts_with("demo:")
            && !is_from_form(&target)
        {
            let request = with_secret_store(|secrets| secrets.with_known_secrets(&target));
            form.set(OpenForm::from_request(&request));
        }
        was_just_sent.set_value(false);
    });

    let check = ConnectionCheck::new(form);
    let paste = PasteState::new(form);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        check.clear();
        let target_before = target_in_url.get_untracked();
        match form.with_untracked(OpenForm::to_request) {
            Ok(request) => app.open(&request),
            Err(problem) => app.fail(problem),
        }
        was_just_sent.set_value(target_in_url.get_untracked() != target_before);
    };

    // On a short screen, the result lies below the form's end.
    let result_box = NodeRef::<Div>::new();
    Effect::new(move || {
        let has_result = check.results.read().is_some()
            || matches!(
                *app.open_state.read(),
                OpenState::Failed(_) | OpenState::Needs(_)
            );
        if has_result {
            scroll_into_view_soon(result_box);
        }
    });
    let result = move || match check.results.get() {
        Some(results) => view! { <CheckResults results /> }.into_any(),
        None => view! { <OpenOutcomeNotice outcome=OpenOutcome::current(app) /> }.into_any(),
    };

    let is_rest = Memo::new(move |_| form.read().is_rest);
    let settings = move |is_rest: bool| {
        if is_rest {
            view! { <RestSettings form /> }.into_any()
        } else {
            view! { <StorageSettings form /> }.into_any()
        }
    };
    view! {
        <Card title="Connect" tools=move || view! { <ConnectionKindButtons form is_rest /> }>
            <form on:submit=submit on:paste=move |event| paste.on_paste(&event) autocomplete="off">
                <Switch on=is_rest children=settings />
                <PasteSection paste />
                <SaveSection form />
                <div class="actions">
                    <button type="submit" class="primary">"Open"</button>
                    <button type="button" on:click=move |_| check.start()>
                        "Check connection"
                    </button>
                    <span class="hint" hidden=move || form.read().settings.has(SIGNER)>
                        "Keys stay in this browser tab's memory."
                    </span>
                </div>
                <div node_ref=result_box>{result}</div>
            </form>
        </Card>
    }
}

/// Chooses between the fields for object storage and those for a REST catalog.
#[component]
fn ConnectionKindButtons(form: RwSignal<OpenForm>, is_rest: Memo<bool>) -> impl IntoView {
    let kinds = [("Object storage", false), ("REST catalog", true)];
    let buttons = kinds.map(|(text, chooses_rest)| {
        view! {
            <button
                type="button"
                aria-pressed=move || (is_rest.get() == chooses_rest).to_string()
                on:click=move |_| form.write().is_rest = chooses_rest
            >
                {text}
            </button>
        }
    });
    view! { <div class="choices" role="group" aria-label="Connection type">{buttons}</div> }
}
