//! Named connections: the site's, and the user's own.

use icesonde_client::settings::saved::SavedConnection;
use icesonde_client::settings::{SIGNER, URI};
use icesonde_core::{Problem, Result};
use icesonde_ui_model::form::OpenForm;
use leptos::prelude::*;
use web_sys::KeyboardEvent;

use crate::state::{App, Connections, TaskSlot};
use crate::widgets::{Binding, Card, FieldKind, checkbox, field, folded, problem};

#[derive(Clone)]
enum SaveState {
    WouldReplace(SavedConnection),
    Done(String),
    Failed(Problem),
}

pub fn save_section(form: RwSignal<OpenForm>) -> AnyView {
    let (app, name, keeps_secrets) = (
        App::get(),
        RwSignal::new(String::new()),
        RwSignal::new(false),
    );
    let outcome = RwSignal::new(None);
    Effect::new(move || {
        form.track();
        name.track();
        keeps_secrets.track();
        outcome.set(None);
    });
    let store = move |saved: SavedConnection| {
        let name = saved.name.clone();
        outcome.set(Some(
            app.connections
                .save(saved)
                .map_or_else(SaveState::Failed, |()| SaveState::Done(name)),
        ));
    };
    let save = move || {
        let entrance = form.with_untracked(OpenForm::entrance);
        match entrance.and_then(|entrance| {
            SavedConnection::new(
                &name.get_untracked(),
                &entrance,
                keeps_secrets.get_untracked(),
            )
        }) {
            Ok(saved) if Connections::would_replace(&saved) => {
                outcome.set(Some(SaveState::WouldReplace(saved)))
            }
            Ok(saved) => store(saved),
            Err(failure) => outcome.set(Some(SaveState::Failed(failure))),
        }
    };
    // It would otherwise send the form around it, which opens the table.
    let on_key = move |event: KeyboardEvent| {
        if event.key() == "Enter" {
            event.prevent_default();
            save();
        }
    };
    let told = move |outcome| {
        match outcome {
        SaveState::WouldReplace(saved) => view! {
            <div class="notice with-button" role="alert">
                <p>{format!("A connection called {} is saved already. Replacing it forgets its settings and any keys that it keeps.", saved.name)}</p>
                <button type="button" on:click=move |_| store(saved.clone())>"Replace it"</button>
            </div>
        }
        .into_any(),
        SaveState::Done(name) => view! { <div class="notice" role="status"><p>{format!("Saved as {name}.")}</p></div> }.into_any(),
        SaveState::Failed(failure) => problem(&failure),
    }
    };
    let content = view! {
        <div on:keydown=on_key>{field("Name", "empty for its location", FieldKind::Wide, Binding::to(name))}</div>
        <div class="actions">
            <button type="button" on:click=move |_| save()>"Save"</button>
            {checkbox("Keep its keys and tokens too, unencrypted, in this browser", keeps_secrets)}
        </div>
        {move || outcome.get().map(told)}
    };
    folded(
        "Save this connection",
        Signal::stored(false),
        content.into_any(),
    )
}

pub fn connections_card() -> AnyView {
    let app = App::get();
    let all = app.connections;
    TaskSlot::new().start(all.read_presets());
    let has_any = Memo::new(move |_| {
        [all.presets, all.saved]
            .iter()
            .any(|list| !list.read().as_ref().is_ok_and(Vec::is_empty))
    });
    let card = move || view! { <Card title="Connections">{move || list(app, all.presets.get(), false)}{move || list(app, all.saved.get(), true)}</Card> };
    (move || has_any.get().then(card)).into_any()
}

fn list(app: App, all: Result<Vec<SavedConnection>>, is_own: bool) -> AnyView {
    let row = |saved: SavedConnection| {
        let address = Some(saved.settings.get(URI))
            .filter(|uri| !uri.is_empty())
            .unwrap_or(&saved.location)
            .to_owned();
        let badge = match (
            saved.settings.has(SIGNER),
            saved.settings.secrets().is_empty(),
        ) {
            (true, _) => Some(view! { <span class="badge">"signer"</span> }),
            (_, false) => Some(view! { <span class="badge warning">"secrets kept"</span> }),
            _ => None,
        };
        let (name, deleted) = (saved.name.clone(), saved.name.clone());
        let delete = is_own.then(|| view! { <button class="quiet" aria-label=format!("Delete {name}") on:click=move |_| app.connections.delete(&deleted)>"×"</button> });
        view! {
            <li>
                <button class="connection" on:click=move |_| app.open_saved(&Connections::id(&saved, is_own), &saved)><strong>{name}" "{badge}</strong><span class="code">{address}</span></button>
                {delete}
            </li>
        }
    };
    match all {
        Ok(all) => view! { <ul class="connections">{all.into_iter().map(row).collect_view()}</ul> }
            .into_any(),
        Err(failure) => problem(&failure),
    }
}
