//! The progress of long work that the user can cancel.

use icesonde_core::coverage::Coverage;
use icesonde_core::units::count;
use leptos::prelude::*;

/// How many steps of some work are done.
#[derive(Clone, Copy, Default)]
pub struct ProgressCount {
    /// The steps that are done.
    pub done: u32,
    /// The steps in all, or `None` until that is known.
    pub total: Option<u32>,
}

impl From<Coverage> for ProgressCount {
    fn from(coverage: Coverage) -> Self {
        Self {
            done: coverage.read,
            total: coverage.manifests,
        }
    }
}

/// How progress is put in words.
#[derive(Clone, Copy, Default)]
pub enum ProgressFormat {
    /// As in "3 of 12".
    #[default]
    Count,
    /// As in "25%".
    Percent,
}

impl ProgressFormat {
    /// Returns `None` while the total is not known.
    fn text(self, progress: ProgressCount) -> Option<String> {
        let done = u64::from(progress.done);
        let total = u64::from(progress.total?);
        Some(match self {
            Self::Count => format!("{} of {}", count(done), count(total)),
            Self::Percent => format!("{}%", 100 * done / total.max(1)),
        })
    }
}

/// A bar with its figures and a Cancel button. It has no length until the total is known.
#[component]
pub fn ProgressBar(
    progress: ArcSignal<ProgressCount>,
    #[prop(optional)] format: ProgressFormat,
    on_cancel: Callback<()>,
) -> impl IntoView {
    let text = {
        let progress = progress.clone();
        move || format.text(progress.get())
    };
    let value = {
        let progress = progress.clone();
        move || progress.with(|count| count.total.and(Some(count.done)))
    };
    view! {
        <span class="working" aria-busy="true">
            {text}
            <progress value=value max=move || progress.get().total aria-label="Progress"></progress>
            <button on:click=move |_| on_cancel.run(())>"Cancel"</button>
        </span>
    }
}
