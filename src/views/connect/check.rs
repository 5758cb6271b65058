//! Checks the connection that the form describes, and lists the results.

use icesonde_client::connection_check::{CheckResult, CheckStatus, check_connection};
use icesonde_ui_model::form::OpenForm;
use leptos::prelude::*;

use crate::net::BrowserPlatform;
use crate::state::TaskSlot;
use crate::widgets::{Caution, ProblemNotice};

/// The check of a form's connection. Any change to the form clears it.
#[derive(Clone, Copy)]
pub struct ConnectionCheck {
    form: RwSignal<OpenForm>,
    /// The results, which are empty while the check runs, and `None` if there is no check to show.
    pub results: RwSignal<Option<Vec<CheckResult>>>,
    task: TaskSlot,
}

impl ConnectionCheck {
    /// Makes the state, and starts no check.
    pub fn new(form: RwSignal<OpenForm>) -> Self {
        let check = Self {
            form,
            results: RwSignal::default(),
            task: TaskSlot::new(),
        };
        // The memo passes over a write that leaves the form as it was.
        let checked_form = Memo::new(move |_| form.get());
        Effect::new(move || {
            checked_form.with(|_| ());
            check.clear();
        });
        check
    }

    /// Starts a check, in the place of any other.
    pub fn start(self) {
        self.results.set(Some(Vec::new()));
        self.task.start(async move {
            let results = match self.form.with_untracked(OpenForm::to_request) {
                Ok(request) => {
                    check_connection(BrowserPlatform::unattended(Vec::new()), &request).await
                }
                Err(problem) => vec![CheckResult {
                    subject: "Settings",
                    status: CheckStatus::Bad(problem),
                }],
            };
            self.results.set(Some(results));
        });
    }

    /// Stops any check, and hides its results.
    pub fn clear(self) {
        self.task.cancel();
        self.results.set(None);
    }
}

/// The results of a check or, while there are none, a notice that it is running.
#[component]
pub fn CheckResults(results: Vec<CheckResult>) -> impl IntoView {
    if results.is_empty() {
        return view! {
            <div class="notice" role="status">
                <p>"Checking…"</p>
            </div>
        }
        .into_any();
    }
    let items = results
        .into_iter()
        .map(|result| view! { <CheckResultItem result /> });
    view! { <ul class="findings" aria-label="Connection check">{items.collect_view()}</ul> }
        .into_any()
}

/// One thing that was checked, with a mark for how it went.
#[component]
fn CheckResultItem(result: CheckResult) -> impl IntoView {
    let (class, mark, detail) = match result.status {
        CheckStatus::Good(text) => ("good", "✓", text.into_any()),
        CheckStatus::Doubtful(problem) => {
            ("doubtful", "!", view! { <Caution problem /> }.into_any())
        }
        CheckStatus::Bad(problem) => ("bad", "×", view! { <ProblemNotice problem /> }.into_any()),
    };
    view! {
        <li class=class>
            <b role="img" aria-label=class>{mark}</b>
            <strong>{result.subject}</strong>
            <div>{detail}</div>
        </li>
    }
}
