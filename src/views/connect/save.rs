//! Saves what the form describes as a named connection.

use icesonde_client::settings::saved::{SavedConnection, Secrets};
use icesonde_core::Problem;
use icesonde_ui_model::form::OpenForm;
use leptos::prelude::*;
use web_sys::KeyboardEvent;

use crate::state::{App, Connections};
use crate::widgets::{Binding, Checkbox, FieldKind, Folded, ProblemNotice, TextField};

#[derive(Clone)]
enum SaveOutcome {
    /// It has not been saved, as another of its name would be lost.
    WouldReplace(SavedConnection),
    /// It has been saved under this name.
    Saved(String),
    Failed(Problem),
}

fn store(connections: Connections, connection: SavedConnection) -> SaveOutcome {
    let name = connection.name.clone();
    match connections.save(connection) {
        Ok(()) => SaveOutcome::Saved(name),
        Err(problem) => SaveOutcome::Failed(problem),
    }
}

/// The part of the form that saves its connection in this browser.
#[component]
pub fn SaveSection(form: RwSignal<OpenForm>) -> impl IntoView {
    let connections = App::get().connections;
    let name = RwSignal::new(String::new());
    let keeps_secrets = RwSignal::new(false);
    let outcome = RwSignal::new(None);
    Effect::new(move || {
        form.track();
        name.track();
        keeps_secrets.track();
        outcome.set(None);
    });

    let save = move || {
        let connection = form
            .with_untracked(OpenForm::to_request)
            .and_then(|request| {
                let secrets = if keeps_secrets.get_untracked() {
                    Secrets::Keep
                } else {
                    Secrets::Omit
                };
                SavedConnection::new(&name.get_untracked(), &request, secrets)
            });
        outcome.set(Some(match connection {
            Ok(connection) if Connections::would_replace(&connection) => {
                SaveOutcome::WouldReplace(connection)
            }
            Ok(connection) => store(connections, connection),
            Err(problem) => SaveOutcome::Failed(problem),
        }));
    };
    // Enter would otherwise send the form around it, which opens the table.
    let save_on_enter = move |event: KeyboardEvent| {
        if event.key() == "Enter" {
            event.prevent_default();
            save();
        }
    };
    view! {
        <Folded title="Save this connection">
            <div on:keydown=save_on_enter>
                <TextField
                    label="Name"
                    placeholder="empty to use the location"
                    kind=FieldKind::Wide
                    binding=Binding::to(name)
                />
            </div>
            <div class="actions">
                <button type="button" on:click=move |_| save()>"Save"</button>
                <Checkbox
                    label="Also save keys and tokens, unencrypted, in this browser"
                    is_checked=keeps_secrets
                />
            </div>
            <SaveNotice outcome />
        </Folded>
    }
}

/// Says how the last save went, or asks whether to replace a connection.
#[component]
fn SaveNotice(outcome: RwSignal<Option<SaveOutcome>>) -> impl IntoView {
    let connections = App::get().connections;
    move || match outcome.get() {
        None => ().into_any(),
        Some(SaveOutcome::WouldReplace(connection)) => {
            let warning = format!(
                "A connection named {} already exists. Replacing it discards its settings and any \
                 saved keys.",
                connection.name
            );
            let replace = move |_| outcome.set(Some(store(connections, connection.clone())));
            view! {
                <div class="notice with-button" role="alert">
                    <p>{warning}</p>
                    <button type="button" on:click=replace>"Replace connection"</button>
                </div>
            }
            .into_any()
        }
        Some(SaveOutcome::Saved(name)) => view! {
            <div class="notice" role="status">
                <p>{format!("Saved as {name}.")}</p>
            </div>
        }
        .into_any(),
        Some(SaveOutcome::Failed(problem)) => view! { <ProblemNotice problem /> }.into_any(),
    }
}
