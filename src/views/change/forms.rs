//! The actions' forms, as the writer describes them. Their values live in the URL.

use icesonde_core::Result;
use icesonde_core::catalog::TableIdentity;
use icesonde_protocol::change::{ActionForm, Draft};
use icesonde_ui_model::names::DEFAULT_CATALOG;
use icesonde_ui_model::route::ACTION_OPTION;
use leptos::html::Div;
use leptos::prelude::*;
use send_wrapper::SendWrapper;
use web_sys::SubmitEvent;

use crate::change_client::{ChangeClient, ChangeObject};
use crate::state::{
    AnswerContext, App, QueryState, Router, TaskSlot, pinned_refusal, table_identity,
};
use crate::views::diagnosis::Controls;
use crate::views::focus::scroll_into_view_soon;
use crate::widgets::{EmptyState, LatestProblem, Paragraph, ProblemNotice, Switch};

/// The list of the actions that `object` offers, beside the form of the one that is chosen.
#[component]
pub fn ActionForms(object: SendWrapper<ChangeObject>) -> impl IntoView {
    let App {
        router, writing, ..
    } = App::get();
    let query = use_context::<QueryState>();
    let context = use_context::<AnswerContext>();
    let task = TaskSlot::new();
    let object = StoredValue::new(object);

    let forms = RwSignal::new(None::<Result<Vec<ActionForm>>>);
    Effect::new(move || {
        writing.change_count.track();
        if let Some(context) = context {
            context.version.track();
        }
        let read = read_forms(object.get_value().take(), identity(query, router));
        task.start(async move { forms.set(Some(read.await)) });
    });

    let action_in_url = router.select(|route| route.option(ACTION_OPTION));
    let chosen = Memo::new(move |_| {
        let forms = forms.get()?.ok()?;
        let named = forms
            .iter()
            .find(|form| Some(&form.action) == action_in_url.read().as_ref());
        named.or(forms.first()).cloned()
    });
    view! {
        {move || match forms.get() {
            None => view! { <EmptyState text="Reading…" /> }.into_any(),
            Some(Err(problem)) => view! { <ProblemNotice problem /> }.into_any(),
            Some(Ok(forms)) => view! { <ActionList forms chosen /> }.into_any(),
        }}
        <Switch on=chosen let:form>
            {form.map(|form| view! { <ActionFields form object /> })}
        </Switch>
    }
}

async fn read_forms(object: ChangeObject, identity: TableIdentity) -> Result<Vec<ActionForm>> {
    ChangeClient::open(object, identity).await?.forms().await
}

/// Names the open table for statements. On a catalog's page there is none, and no `query`.
fn identity(query: Option<QueryState>, router: Router) -> TableIdentity {
    match query {
        Some(query) => table_identity(
            &query.session.read_value(),
            &router.route.read_untracked().statement_target,
            0,
        ),
        None => TableIdentity {
            catalog: DEFAULT_CATALOG.to_owned(),
            ..TableIdentity::default()
        },
    }
}

/// A link to each action's form, under the name of its group.
#[component]
fn ActionList(forms: Vec<ActionForm>, chosen: Memo<Option<ActionForm>>) -> impl IntoView {
    let groups = forms
        .chunk_by(|form, next| form.group == next.group)
        .map(|group| {
            let links = group.iter().map(|form| {
                view! { <ActionLink action=form.action.clone() title=form.title.clone() chosen /> }
            });
            view! {
                <div>
                    <h3>{group[0].group.clone()}</h3>
                    {links.collect_view()}
                </div>
            }
        });
    view! { <nav aria-label="Actions">{groups.collect_view()}</nav> }
}

/// A link to one action's form, which is filled in again if the user left it unfinished.
#[component]
fn ActionLink(action: String, title: String, chosen: Memo<Option<ActionForm>>) -> impl IntoView {
    let App {
        router, writing, ..
    } = App::get();
    let aria_current = {
        let action = action.clone();
        move || {
            let is_chosen = chosen
                .read()
                .as_ref()
                .is_some_and(|form| form.action == action);
            is_chosen.then_some("true")
        }
    };
    let href = move || match writing.unfinished_draft.get() {
        Some(draft) if draft.action == action => router.href(|route| route.fill_form(&draft)),
        _ => router.href(|route| route.begin_action(&action)),
    };
    view! { <a href=href aria-current=aria_current>{title}</a> }
}

/// One action's form. Submitting it previews the change.
#[component]
fn ActionFields(form: ActionForm, object: StoredValue<SendWrapper<ChangeObject>>) -> impl IntoView {
    let App {
        router, writing, ..
    } = App::get();
    let query = use_context::<QueryState>();
    let ActionForm {
        action,
        title,
        hint,
        controls,
        commits_to_main,
        ..
    } = form;
    let names = Vec::from_iter(controls.iter().map(|control| control.name.clone()));

    // A long form ends below the window.
    let problem_box = NodeRef::<Div>::new();
    writing.preview_problem.set(None);
    Effect::new(move || {
        if writing.preview_problem.read().is_some() {
            scroll_into_view_soon(problem_box);
        }
    });

    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let route = router.route.get_untracked();
        if commits_to_main && let Some(refusal) = pinned_refusal(&route) {
            writing.preview_problem.set(Some(refusal));
            return;
        }
        let values = names
            .iter()
            .filter_map(|name| Some((name.clone(), route.option(name)?)));
        let draft = Draft {
            action: action.clone(),
            values: values.collect(),
        };
        writing.preview(object.get_value().take(), identity(query, router), draft);
    };
    view! {
        <form on:submit=submit autocomplete="off" aria-label=title.clone()>
            <h3>{title.clone()}</h3>
            <Paragraph class="hint" text=hint />
            <Controls controls />
            <div class="actions">
                <button type="submit" class="primary">"Preview"</button>
            </div>
            <div node_ref=problem_box>
                <LatestProblem problem=writing.preview_problem />
            </div>
        </form>
    }
}
