//! The form that connects to Trino, and the line that says where the page is connected.

use icesonde_client::trino::{TrinoAuth, TrinoConnection};
use leptos::prelude::*;
use web_sys::SubmitEvent;

use crate::state::{App, TaskSlot};
use crate::widgets::{Binding, ChoiceField, FieldKind, LatestProblem, TextField};

fn auth_text(auth: TrinoAuth) -> &'static str {
    match auth {
        TrinoAuth::None => "User name only",
        TrinoAuth::Password => "Password",
        TrinoAuth::Token => "Token (JWT or OAuth 2)",
    }
}

/// Asks for Trino's address and a login, and tries them.
#[component]
pub fn ConnectPane(on_cancel: Callback<()>) -> impl IntoView {
    let trino = App::get().trino;
    let known = trino.remembered.get_untracked().unwrap_or_default();
    let address = RwSignal::new(known.address);
    let user = RwSignal::new(known.user);
    let auth_name = RwSignal::new(known.auth.name().to_owned());
    let auth = Memo::new(move |_| TrinoAuth::named(&auth_name.read()).unwrap_or_default());
    let secret = RwSignal::new(String::new());
    let failure = RwSignal::new(None);
    let is_busy = RwSignal::new(false);

    let task = TaskSlot::new();
    let connect = move |event: SubmitEvent| {
        event.prevent_default();
        let connection = TrinoConnection {
            address: address.get_untracked(),
            user: user.get_untracked(),
            auth: auth.get_untracked(),
        };
        failure.set(None);
        is_busy.set(true);
        task.start(async move {
            if let Err(problem) = trino.connect(connection, &secret.get_untracked()).await {
                failure.set(Some(problem));
                is_busy.set(false);
            }
        });
    };

    let options = TrinoAuth::ALL.map(|auth| (auth.name().to_owned(), auth_text(auth).to_owned()));
    let secret_field = move || {
        let label = match auth.get() {
            TrinoAuth::None => return None,
            TrinoAuth::Password => "Trino password",
            TrinoAuth::Token => "Trino token",
        };
        Some(view! { <TextField label kind=FieldKind::WideSecret binding=Binding::to(secret) /> })
    };
    let forget_button = move || {
        let forget = move |_| {
            trino.forget();
            on_cancel.run(());
        };
        trino.remembered.read().is_some().then(|| {
            view! { <button class="quiet" on:click=forget>"Forget this connection"</button> }
        })
    };
    view! {
        <header>
            <h2>"Connect to Trino"</h2>
        </header>
        <form id="trino-login" class="body" on:submit=connect autocomplete="off">
            <div class="fields">
                <TextField
                    label="Trino address"
                    placeholder="https://trino.example.com, or a path on this site such as /trino"
                    kind=FieldKind::Wide
                    binding=Binding::to(address)
                />
                <TextField label="Trino user" kind=FieldKind::Half binding=Binding::to(user) />
                <ChoiceField
                    label="Log in with"
                    options=options.to_vec()
                    binding=Binding::to(auth_name)
                />
                {secret_field}
            </div>
            <p class="hint">
                "This browser remembers the address and the user. A password or token stays in \
                 this tab's memory, and is sent only to that address. Trino sends no CORS headers, \
                 so the address must be a proxy's. The launcher's "
                <span class="code">"--trino"</span>
                " option needs no proxy."
            </p>
            <LatestProblem problem=failure />
        </form>
        <footer>
            {forget_button}
            <span class="spacer"></span>
            <button on:click=move |_| on_cancel.run(())>"Cancel"</button>
            <button type="submit" form="trino-login" class="primary" disabled=is_busy>
                {move || if is_busy.get() { "Connecting…" } else { "Connect" }}
            </button>
        </footer>
    }
}

/// Says which Trino statements go to, with a button to choose another. It draws nothing while the
/// page is not connected.
#[component]
pub fn ConnectedLine() -> impl IntoView {
    let trino = App::get().trino;
    move || {
        let label = trino.client()?.label().to_owned();
        let change_button = (!trino.is_launchers()).then(|| {
            view! {
                <button class="quiet" on:click=move |_| trino.is_asking.set(true)>
                    "Change the connection"
                </button>
            }
        });
        Some(view! {
            <p class="connected">
                <span>"Trino at " <span class="code">{label}</span></span>
                {change_button}
            </p>
        })
    }
}
