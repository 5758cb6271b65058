//! The connection check's findings.

use icesonde_client::connection_check::{CheckResult, CheckStatus, check};
use icesonde_ui_model::form::OpenForm;
use leptos::prelude::*;

use crate::net::BrowserPlatform;
use crate::state::TaskSlot;
use crate::widgets::{caution, problem};

#[derive(Clone, Copy)]
pub struct ConnectionCheck {
    form: RwSignal<OpenForm>,
    /// Empty while it runs.
    findings: RwSignal<Option<Vec<CheckResult>>>,
    task: TaskSlot,
}

impl ConnectionCheck {
    pub fn new(form: RwSignal<OpenForm>) -> Self {
        let this = Self {
            form,
            findings: RwSignal::default(),
            task: TaskSlot::new(),
        };
        let checked = Memo::new(move |_| form.get());
        Effect::new(move || {
            checked.with(|_| ());
            this.clear();
        });
        this
    }

    pub fn start(self) {
        self.findings.set(Some(Vec::new()));
        self.task.start(async move {
            self.findings
                .set(Some(match self.form.with_untracked(OpenForm::entrance) {
                    Ok(entrance) => check(BrowserPlatform::unattended(Vec::new()), &entrance).await,
                    Err(failure) => vec![CheckResult {
                        subject: "Settings",
                        verdict: CheckStatus::Bad(failure),
                    }],
                }));
        });
    }

    pub fn clear(self) {
        self.task.cancel();
        self.findings.set(None);
    }

    pub fn is_shown(self) -> bool {
        self.findings.read().is_some()
    }

    pub fn view(self) -> AnyView {
        let findings = self.findings.get().unwrap_or_default();
        if findings.is_empty() {
            return view! { <div class="notice" role="status"><p>"Checking…"</p></div> }.into_any();
        }
        let rows = findings.into_iter().map(|CheckResult { subject, verdict }| {
            let (class, mark, text) = match verdict {
                CheckStatus::Good(text) => ("good", "✓", text.into_any()),
                CheckStatus::Doubtful(doubt) => ("doubtful", "!", caution(&doubt)),
                CheckStatus::Bad(failure) => ("bad", "×", problem(&failure)),
            };
            view! { <li class=class><b role="img" aria-label=class>{mark}</b><strong>{subject}</strong><div>{text}</div></li> }
        });
        view! { <ul class="findings" aria-label="Connection check">{rows.collect_view()}</ul> }
            .into_any()
    }
}
