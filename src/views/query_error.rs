//! Shows why a query failed, and where in its editor.

use icesonde_core::sql_text::{SqlError, TextSpan};
use icesonde_ui_model::editor::{LineAndColumn, line_and_column};
use icesonde_ui_model::staleness::is_other_query;
use leptos::prelude::*;

use crate::state::{ScanStage, ScanState};
use crate::widgets::{EditorHandle, ProblemNotice};

/// The failure of the last query that ran from an editor.
#[derive(Clone, Copy)]
pub struct QueryErrorState {
    /// The part of the editor's text that is wrong. It is `None` once the text has been edited.
    pub span: Signal<Option<TextSpan>>,
    latest: Memo<Option<SqlError>>,
    editor: EditorHandle,
    last_sql: Signal<String>,
}

/// Follows the failures of `scan`. `last_sql` is the text that it ran.
pub fn use_query_error(
    scan: ScanState,
    editor: EditorHandle,
    last_sql: Signal<String>,
) -> QueryErrorState {
    let latest = Memo::new(move |_| match scan.stage.get() {
        ScanStage::Failed(error) => Some(error),
        _ => None,
    });
    let span = Signal::derive(move || {
        let span = latest.get()?.span?;
        (*last_sql.read() == *editor.text.read()).then_some(span)
    });
    QueryErrorState {
        span,
        latest,
        editor,
        last_sql,
    }
}

/// The last query's problem, with a button that selects its place. It draws nothing if it had none.
#[component]
pub fn QueryErrorNotice(error: QueryErrorState) -> impl IntoView {
    let editor = error.editor;
    let position_button = move || {
        let span = error.span.get()?;
        let LineAndColumn { line, column } = line_and_column(&editor.text.read(), span);
        Some(view! {
            <button class="quiet" on:click=move |_| editor.select(span)>
                {format!("Line {line}, column {column}")}
            </button>
        })
    };
    let edited_badge = move || {
        let is_edited = is_other_query(&error.last_sql.read(), &editor.text.read());
        is_edited
            .then(|| view! { <span class="badge warning">"the query has since been edited"</span> })
    };
    move || {
        let problem = error.latest.get()?.problem;
        Some(view! {
            <div class="query-error">
                <ProblemNotice problem />
                {position_button}
                {edited_badge}
            </div>
        })
    }
}
