//! Saves the health report as a file.

use icesonde_protocol::diagnosis::{AnalysisRequest, ReportFormat};
use icesonde_protocol::question::ExportHealthReport;
use leptos::prelude::*;

use crate::state::{AnswerContext, TaskSlot};
use crate::widgets::{Card, Checkbox, LatestProblem, save_file};
use crate::workers::ask;

/// The buttons that save this request's health report.
#[component]
pub fn ReportCard(request: Memo<Option<AnalysisRequest>>) -> impl IntoView {
    let failure = RwSignal::new(None);
    let session = AnswerContext::get().session;
    let task = TaskSlot::new();
    let is_redacted = RwSignal::new(false);
    let export = move |format: ReportFormat, file_name: &'static str| {
        let Some(request) = request.get_untracked() else {
            return;
        };
        task.start(async move {
            let question = ExportHealthReport {
                request,
                format,
                is_redacted: is_redacted.get_untracked(),
            };
            let report = ask(session, question).await;
            let saved = report.and_then(|report| save_file(report.as_bytes(), file_name));
            failure.set(saved.err());
        });
    };
    let is_unready = move || request.read().is_none();
    view! {
        <Card title="Download this report">
            <div class="handing">
                <button on:click=move |_| export(ReportFormat::Html, "health.html") disabled=is_unready>
                    "HTML report"
                </button>
                <button on:click=move |_| export(ReportFormat::Json, "health.json") disabled=is_unready>
                    "JSON"
                </button>
                <Checkbox label="Redact paths and values" is_checked=is_redacted />
            </div>
            <LatestProblem problem=failure />
        </Card>
    }
}
