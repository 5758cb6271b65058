//! Asks what a waiting request needs, above whatever view is open.

use icesonde_client::ConnectionSettings;
use icesonde_client::settings::paste::parse;
use icesonde_client::settings::{ACCESS_KEY_ID, CREDENTIAL, ENDPOINT, S3_KEYS, TOKEN, URI};
use icesonde_core::{Cause, Problem, Result};
use icesonde_ui_model::form::OpenForm;
use leptos::prelude::*;
use web_sys::SubmitEvent;

use super::connect::secret_field;
use crate::prompts;
use crate::prompts::Prompt;
use crate::widgets::{Binding, FieldKind, field, fields, problem, switch};

pub fn prompt() -> AnyView {
    // Many requests wait for one answer, each with a file of its own.
    let first = Memo::new(|_| {
        prompts::first().map(|prompt| match prompt {
            Prompt::Secrets { stale, why } => Prompt::Secrets {
                stale,
                why: Problem { file: None, ..why },
            },
            host => host,
        })
    });
    switch(first, |prompt| match prompt {
        None => ().into_any(),
        Some(Prompt::Host(origin)) => host(origin),
        Some(Prompt::Secrets { stale, why }) => secrets(stale, &why),
    })
}

fn host(origin: String) -> AnyView {
    let answer = |text, class, is_allowed| {
        let origin = origin.clone();
        view! { <button class=class on:click=move |_| prompts::decide_host(&origin, is_allowed)>{text}</button> }
    };
    view! {
        <section class="prompt card" role="dialog" aria-label="Read from another host?">
            <h2>"Read from another host?"</h2>
            <p>"This table has files on "<span class="code">{origin.clone()}</span>". No key or token would be sent there, but that host would see your address."</p>
            <div class="actions">{answer("Allow for this table", "primary", true)}{answer("Refuse", "", false)}</div>
        </section>
    }
    .into_any()
}

fn secrets(stale: ConnectionSettings, why: &Problem) -> AnyView {
    let (form, pasted, failure, is_folded) = (
        RwSignal::new(OpenForm::default()),
        RwSignal::new(String::new()),
        RwSignal::new(None),
        RwSignal::new(false),
    );
    let keys = S3_KEYS.into_iter().filter(|_| stale.has(ACCESS_KEY_ID));
    let names = [TOKEN, CREDENTIAL]
        .into_iter()
        .filter(|name| stale.has(name))
        .chain(keys);
    let mut inputs: Vec<_> = names.map(|name| secret_field(form, name)).collect();
    inputs.push(field(
        "Or paste them",
        "export AWS_… lines, or other settings",
        FieldKind::Lines,
        Binding::to(pasted),
    ));
    let addresses: Vec<_> = [URI, ENDPOINT]
        .into_iter()
        .map(|name| stale.get(name))
        .filter(|address| !address.is_empty())
        .collect();
    let addresses = if addresses.is_empty() {
        "Amazon S3".to_owned()
    } else {
        addresses.join(" and ")
    };
    let title = if stale.has(ACCESS_KEY_ID) {
        "New keys are needed"
    } else {
        "A new token is needed"
    };
    let give = move || -> Result<()> {
        let mut typed = form.read_untracked().settings.clone();
        if !pasted.read_untracked().trim().is_empty() {
            typed = parse(&pasted.read_untracked())?
                .iter()
                .take(1)
                .fold(typed, |typed, one| typed.merged(&one.settings));
        }
        if typed
            .secrets()
            .iter()
            .all(|(name, value)| stale.as_typed(name) == value)
        {
            return Err(Problem::new(
                Cause::BadInput,
                "no new key or token was given",
            ));
        }
        prompts::give_secrets(&stale, &typed)
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        failure.try_set(give().err());
    };
    view! {
        <button class="prompt waiting" hidden=move || !is_folded.get() on:click=move |_| is_folded.set(false)>{title}": reading waits"</button>
        <form class="prompt card" role="dialog" aria-label=title hidden=is_folded on:submit=submit autocomplete="off">
            <h2>{title}</h2>
            <p>"Reading stopped: "{why.detail.clone()}". It goes on where it was, with new ones for "<span class="code">{addresses}</span>"."</p>
            {fields(inputs)}
            {move || failure.get().as_ref().map(problem)}
            <div class="actions">
                <button type="submit" class="primary">"Go on"</button>
                <button type="button" on:click=move |_| is_folded.set(true)>"Not now"</button>
            </div>
        </form>
    }
    .into_any()
}
