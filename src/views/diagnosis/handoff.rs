//! What leaves the page: statements for other engines, and the health report.

use icesonde_client::{dotted, levels};
use icesonde_core::Problem;
use icesonde_core::quoting::Engine;
use icesonde_protocol::diagnosis::{AnalysisRequest, ReportFormat, Statements, Topic};
use icesonde_protocol::question::ExportHealthReport;
use icesonde_ui_model::route::{Route, View};
use leptos::prelude::*;

use super::blocks::paragraph;
use crate::state::{AnswerContext, App, QueryState, TaskSlot, USUAL_CATALOG};
use crate::widgets::{checkbox, choices, copy_button, problem, save, text_choice};
use crate::workers::ask;

pub fn engines() -> (Memo<Engine>, AnyView) {
    let current = App::get().select(|route| route.handing.engine);
    (
        current,
        choices(
            "Engine",
            &Engine::ALL.map(|engine| (engine.name(), engine)),
            current,
            |route, engine| route.handing.engine = engine,
        ),
    )
}

pub fn statements(all: Statements) -> AnyView {
    let ((engine, choice), all) = (engines(), StoredValue::new(all));
    let advice = move || all.read_value().of(engine.get()).clone();
    let copy =
        move || (!advice().sql.is_empty()).then(|| copy_button(move || untrack(advice).text()));
    let body = move || {
        let sql = (!advice().sql.is_empty())
            .then(|| view! { <pre class="code">{advice().text()}</pre> }.into_any());
        Vec::from_iter(
            sql.into_iter()
                .chain((!advice().note.is_empty()).then(|| paragraph("hint", advice().note))),
        )
    };
    let app = App::get();
    let commit = move || {
        let draft = all
            .read_value()
            .draft
            .clone()
            .filter(|_| !app.writing.is_site_read_only())?;
        let href = app.href(|route| {
            route.show(View::Change);
            route.fill(&draft);
        });
        Some(view! { <a href=href>"Do it from this page…"</a> })
    };
    view! { <div class="snippet statements"><div>{choice}<span class="spacer"></span>{commit}{copy}</div>{body}</div> }
        .into_any()
}

fn filled(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

pub fn catalog_field() -> AnyView {
    let set = |route: &mut Route, text: &str| route.handing.catalog = filled(text);
    text_choice(
        "Catalog in statements",
        USUAL_CATALOG.to_owned(),
        None,
        |route| route.handing.catalog.clone(),
        set,
    )
}

pub fn handing_bar(topic: Topic, inquiry: Memo<Option<AnalysisRequest>>) -> AnyView {
    names_bar((topic == Topic::Health).then_some(inquiry))
}

/// What statements call the table, and with an inquiry its report's buttons.
pub fn names_bar(exported: Option<Memo<Option<AnalysisRequest>>>) -> AnyView {
    let (usual, failure) = (
        dotted(&QueryState::get().session.read_value().source.known.name),
        RwSignal::new(None),
    );
    let typed = App::get().select(|route| route.handing.table.clone());
    let is_by_path = QueryState::get()
        .session
        .read_value()
        .source
        .catalog
        .is_none();
    let trouble = move || {
        typed
            .get()
            .and_then(|text| levels(&text).err())
            .or(failure.get())
            .as_ref()
            .map(problem)
    };
    let fields = vec![
        catalog_field(),
        text_choice(
            "Table",
            usual,
            None,
            |route| route.handing.table.clone(),
            |route, text| route.handing.table = filled(text),
        ),
        (move || {
            (is_by_path && typed.read().is_none())
                .then(|| paragraph("hint", "guessed from its path".to_owned()))
        })
        .into_any(),
    ];
    view! { <div class="handing">{fields}{exported.map(|inquiry| exports(inquiry, failure))}</div>{trouble} }.into_any()
}

fn exports(inquiry: Memo<Option<AnalysisRequest>>, failure: RwSignal<Option<Problem>>) -> AnyView {
    let (AnswerContext { session, .. }, task, is_redacted) =
        (expect_context(), TaskSlot::new(), RwSignal::new(false));
    let button = move |(label, format, name): (&'static str, ReportFormat, &'static str)| {
        let export = move |_| {
            let Some(inquiry) = inquiry.get_untracked() else {
                return;
            };
            task.start(async move {
                let text = ask(
                    session,
                    ExportHealthReport {
                        inquiry,
                        format,
                        is_redacted: is_redacted.get_untracked(),
                    },
                )
                .await;
                failure.set(text.and_then(|text| save(text.as_bytes(), name)).err());
            });
        };
        view! { <button on:click=export disabled=move || inquiry.read().is_none()>{label}</button> }
            .into_any()
    };
    let buttons = [
        ("HTML report", ReportFormat::Html, "health.html"),
        ("JSON", ReportFormat::Json, "health.json"),
    ];
    view! { <span class="spacer"></span>{checkbox("Leave out paths and values", is_redacted)}{Vec::from(buttons.map(button))} }.into_any()
}
