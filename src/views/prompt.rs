//! Asks what a waiting request needs, above whatever view is open.

use icesonde_client::ConnectionSettings;
use icesonde_client::settings::paste::parse;
use icesonde_client::settings::{
    ACCESS_KEY_ID, AZURE_ENDPOINT, AZURE_SAS_TOKEN, AZURE_TOKEN, CREDENTIAL, ENDPOINT,
    GOOGLE_ENDPOINT, GOOGLE_TOKEN, S3_KEYS, TOKEN, URI,
};
use icesonde_core::{Cause, Problem, Result};
use icesonde_ui_model::form::OpenForm;
use leptos::prelude::*;
use web_sys::SubmitEvent;

use super::connect::SecretInput;
use crate::prompts::{self, Prompt};
use crate::widgets::{Binding, FieldKind, LatestProblem, Switch, TextField};

/// The prompt that has waited longest. It draws nothing while no request waits.
#[component]
pub fn WaitingPrompt() -> impl IntoView {
    let first = Memo::new(|_| {
        let mut prompt = prompts::first()?;
        // Many requests wait for one answer, each with a file of its own.
        if let Prompt::Secrets { reason, .. } = &mut prompt {
            reason.file = None;
        }
        Some(prompt)
    });
    let content = |prompt| match prompt {
        None => ().into_any(),
        Some(Prompt::Host(origin)) => view! { <HostPrompt origin /> }.into_any(),
        Some(Prompt::Secrets { stale, reason }) => {
            view! { <SecretsPrompt stale reason /> }.into_any()
        }
    };
    view! { <Switch on=first children=content /> }
}

/// Asks whether the open table's files may be read from another host.
#[component]
fn HostPrompt(origin: String) -> impl IntoView {
    let allow = {
        let origin = origin.clone();
        move |_| prompts::allow_host(&origin)
    };
    let refuse = {
        let origin = origin.clone();
        move |_| prompts::refuse_host(&origin)
    };
    view! {
        <section class="prompt card" role="dialog" aria-label="Read from another host?">
            <h2>"Read from another host?"</h2>
            <p>
                "This table has files on "
                <span class="code">{origin}</span>
                ". No key or token would be sent there, but that host would see your IP address."
            </p>
            <div class="actions">
                <button class="primary" on:click=allow>"Allow for this table"</button>
                <button class="" on:click=refuse>"Deny"</button>
            </div>
        </section>
    }
}

/// Asks for new secrets in the place of those in `stale`. It can be folded away to a button.
#[component]
fn SecretsPrompt(stale: ConnectionSettings, reason: Problem) -> impl IntoView {
    let form = RwSignal::new(OpenForm::default());
    let pasted = RwSignal::new(String::new());
    let failure = RwSignal::new(None);
    let is_folded = RwSignal::new(false);

    let has_keys = stale.has(ACCESS_KEY_ID);
    let (title, new_secrets) = if has_keys {
        ("New keys are needed", "new keys")
    } else {
        ("A new token is needed", "a new token")
    };
    let paste_field = has_keys.then(|| {
        view! {
            <TextField
                label="Or paste the keys"
                placeholder="export AWS_… lines, or other settings"
                kind=FieldKind::Lines
                binding=Binding::to(pasted)
            />
        }
    });
    let addresses = addresses(&stale);
    let inputs = secret_names(&stale)
        .into_iter()
        .map(|name| view! { <SecretInput form name /> });
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let typed = form.get_untracked().settings;
        let result = give_secrets(&stale, typed, &pasted.get_untracked());
        failure.try_set(result.err());
    };
    view! {
        <button
            class="prompt waiting"
            hidden=move || !is_folded.get()
            on:click=move |_| is_folded.set(false)
        >
            {title} ": reading is paused"
        </button>
        <form
            class="prompt card"
            role="dialog"
            aria-label=title
            hidden=is_folded
            on:submit=submit
            autocomplete="off"
        >
            <h2>{title}</h2>
            <p>
                "Reading stopped: " {reason.detail} ". Reading resumes when you enter "
                {new_secrets} " for "
                <span class="code">{addresses}</span>
                "."
            </p>
            <div class="fields">
                {inputs.collect_view()}
                {paste_field}
            </div>
            <LatestProblem problem=failure />
            <div class="actions">
                <button type="submit" class="primary">"Continue"</button>
                <button type="button" on:click=move |_| is_folded.set(true)>"Not now"</button>
            </div>
        </form>
    }
}

/// Lists the kinds of secret that these settings use.
fn secret_names(settings: &ConnectionSettings) -> Vec<&'static str> {
    let mut names = vec![TOKEN, CREDENTIAL, AZURE_TOKEN, GOOGLE_TOKEN];
    names.retain(|name| settings.has(name));
    if settings.has_sas_token() {
        names.push(AZURE_SAS_TOKEN);
    }
    if settings.has(ACCESS_KEY_ID) {
        names.extend(S3_KEYS);
    }
    names
}

/// Names the catalog and the store that these settings send their secrets to.
fn addresses(settings: &ConnectionSettings) -> String {
    let mut addresses =
        Vec::from([URI, ENDPOINT, AZURE_ENDPOINT, GOOGLE_ENDPOINT].map(|name| settings.get(name)));
    addresses.retain(|address| !address.is_empty());
    if !addresses.is_empty() {
        addresses.join(" and ")
    } else if settings.has(ACCESS_KEY_ID) {
        "Amazon S3".to_owned()
    } else if settings.has(GOOGLE_TOKEN) {
        "Google Cloud Storage".to_owned()
    } else {
        "Azure Storage".to_owned()
    }
}

/// Answers the prompt with the secrets that were typed or pasted, unless none of them is new.
fn give_secrets(
    stale: &ConnectionSettings,
    mut typed: ConnectionSettings,
    pasted: &str,
) -> Result<()> {
    if !pasted.trim().is_empty()
        && let Some(catalog) = parse(pasted)?.first()
    {
        typed = typed.merged(&catalog.settings);
    }
    let is_unchanged = typed
        .secrets()
        .iter()
        .all(|(name, value)| stale.as_typed(name) == value);
    if is_unchanged {
        return Err(Problem::new(
            Cause::BadInput,
            "no new key or token was given",
        ));
    }
    prompts::give_secrets(stale, &typed)
}
