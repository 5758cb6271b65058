//! Lists the named connections: the site's, and the user's own.

use icesonde_client::settings::saved::SavedConnection;
use icesonde_client::settings::{SIGNER, URI};
use icesonde_core::Result;
use leptos::prelude::*;

use crate::state::{App, ConnectionOrigin, TaskSlot};
use crate::widgets::{Card, ProblemNotice};

/// The named connections. It draws nothing if there are none.
#[component]
pub fn ConnectionsCard() -> impl IntoView {
    let connections = App::get().connections;
    TaskSlot::new().start(connections.read_presets());
    let has_content = Memo::new(move |_| {
        [connections.presets, connections.saved]
            .iter()
            .any(|list| !list.read().as_ref().is_ok_and(Vec::is_empty))
    });
    move || {
        has_content.get().then(|| {
            view! {
                <Card title="Connections">
                    <ConnectionList connections=connections.presets origin=ConnectionOrigin::Site />
                    <ConnectionList connections=connections.saved origin=ConnectionOrigin::User />
                </Card>
            }
        })
    }
}

/// The connections of one origin, or why they could not be read.
#[component]
fn ConnectionList(
    connections: RwSignal<Result<Vec<SavedConnection>>>,
    origin: ConnectionOrigin,
) -> impl IntoView {
    move || match connections.get() {
        Ok(connections) => {
            let items = connections
                .into_iter()
                .map(|connection| view! { <ConnectionItem connection origin /> });
            view! { <ul class="connections">{items.collect_view()}</ul> }.into_any()
        }
        Err(problem) => view! { <ProblemNotice problem /> }.into_any(),
    }
}

/// A button that opens a connection and, if it is the user's, one that deletes it.
#[component]
fn ConnectionItem(connection: SavedConnection, origin: ConnectionOrigin) -> impl IntoView {
    let app = App::get();
    let name = connection.name.clone();
    let address = match connection.settings.get(URI) {
        "" => connection.location.clone(),
        uri => uri.to_owned(),
    };
    let badge = if connection.settings.has(SIGNER) {
        Some(view! { <span class="badge">"signer"</span> })
    } else if !connection.settings.secrets().is_empty() {
        Some(view! { <span class="badge warning">"secrets saved"</span> })
    } else {
        None
    };
    let delete_button = (origin == ConnectionOrigin::User).then(|| {
        let name = name.clone();
        view! {
            <button
                class="quiet"
                aria-label=format!("Delete {name}")
                on:click=move |_| app.connections.delete(&name)
            >
                "×"
            </button>
        }
    });

    let open = move |_| app.open_saved(&origin.connection_id(&connection), &connection);
    view! {
        <li>
            <button class="connection" on:click=open>
                <strong>{name} " " {badge}</strong>
                <span class="code">{address}</span>
            </button>
            {delete_button}
        </li>
    }
}
