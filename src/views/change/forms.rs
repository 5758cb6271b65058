//! The actions, as the writer describes them. Their values live in the URL.

use icesonde_core::Result;
use icesonde_core::catalog::TableIdentity;
use icesonde_protocol::change::{ActionForm, Draft};
use icesonde_ui_model::route::ACTION;
use leptos::prelude::*;
use send_wrapper::SendWrapper;
use web_sys::SubmitEvent;

use crate::change_client::{ChangeClient, ChangeObject};
use crate::state::{
    AnswerContext, App, QueryState, TaskSlot, USUAL_CATALOG, pinned_refusal, subject,
};
use crate::views::diagnosis::{controls, paragraph};
use crate::widgets::{empty, problem, switch};

pub fn forms(object: SendWrapper<ChangeObject>) -> AnyView {
    let (app, task, query_state, object) = (
        App::get(),
        TaskSlot::new(),
        use_context::<QueryState>(),
        StoredValue::new(object),
    );
    let subject = move || match query_state {
        Some(query_state) => subject(
            &query_state.session.read_value(),
            &app.route.read_untracked().handing,
            0,
        ),
        None => TableIdentity {
            catalog: USUAL_CATALOG.to_owned(),
            ..TableIdentity::default()
        },
    };
    let (all, asking) = (
        RwSignal::new(None::<Result<Vec<ActionForm>>>),
        use_context::<AnswerContext>(),
    );
    Effect::new(move || {
        app.writing.changes.track();
        asking.iter().for_each(|asking| asking.version.track());
        let opening = ChangeClient::open(object.get_value().take(), subject());
        task.start(async move { all.set(Some(async { opening.await?.forms().await }.await)) });
    });
    let asked = app.select(|route| route.option(ACTION));
    let chosen = Memo::new(move |_| {
        let all = all.get()?.ok()?;
        all.iter()
            .find(|form| Some(&form.action) == asked.read().as_ref())
            .or(all.first())
            .cloned()
    });
    let link = move |ActionForm { action, title, .. }: &ActionForm| {
        let (action, own) = (action.clone(), action.clone());
        let is_current = move || {
            chosen
                .read()
                .as_ref()
                .is_some_and(|form| form.action == own)
                .then_some("true")
        };
        let href = move || match app
            .writing
            .unfinished
            .get()
            .filter(|draft| draft.action == action)
        {
            Some(draft) => app.href(|route| route.fill(&draft)),
            None => app.href(|route| route.begin(&action)),
        };
        view! { <a href=href aria-current=is_current>{title.clone()}</a> }.into_any()
    };
    let list = move || match all.get() {
        None => empty("Reading…"),
        Some(Err(failure)) => problem(&failure),
        Some(Ok(all)) => {
            let group = |forms: &[ActionForm]| {
                view! { <div><h3>{forms[0].group.clone()}</h3>{Vec::from_iter(forms.iter().map(link))}</div> }
                    .into_any()
            };
            view! { <nav aria-label="Actions">{Vec::from_iter(all.chunk_by(|a, b| a.group == b.group).map(group))}</nav> }.into_any()
        }
    };
    let form = move |form: Option<ActionForm>| {
        let Some(ActionForm {
            action,
            title,
            hint,
            controls: fields,
            is_of_main,
            ..
        }) = form
        else {
            return ().into_any();
        };
        let names = Vec::from_iter(fields.iter().map(|field| field.name.clone()));
        app.writing.preview_problem.set(None);
        // A long form ends below the window.
        let told = NodeRef::<leptos::html::Div>::new();
        Effect::new(move || {
            let is_shown = app.writing.preview_problem.read().is_some();
            request_animation_frame(move || {
                told.try_get_untracked()
                    .flatten()
                    .filter(|_| is_shown)
                    .iter()
                    .for_each(|told| told.scroll_into_view_with_bool(false))
            });
        });
        let submit = move |event: SubmitEvent| {
            event.prevent_default();
            if let Some(refusal) =
                pinned_refusal(&app.route.read_untracked()).filter(|_| is_of_main)
            {
                return app.writing.preview_problem.set(Some(refusal));
            }
            let values = names
                .iter()
                .filter_map(|name| Some((name.clone(), app.route.read_untracked().option(name)?)));
            app.writing.preview(
                object.get_value().take(),
                subject(),
                Draft {
                    action: action.clone(),
                    values: values.collect(),
                },
            );
        };
        view! {
            <form on:submit=submit autocomplete="off" aria-label=title.clone()>
                <h3>{title.clone()}</h3>
                {paragraph("hint", hint)}
                {controls(fields)}
                <div class="actions"><button type="submit" class="primary">"Preview"</button></div>
                <div node_ref=told>{move || app.writing.preview_problem.get().as_ref().map(problem)}</div>
            </form>
        }
        .into_any()
    };
    (list, switch(chosen, form)).into_any()
}
