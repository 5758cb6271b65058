//! The dialog that shows the whole value of one cell.

use std::sync::Arc;

use icesonde_core::units::{count, counted};
use icesonde_protocol::grid::{CellValue, SelectedText};
use icesonde_protocol::grid_questions::GridCells;
use leptos::prelude::*;

use super::selection::GridSelection;
use crate::state::{Refresh, use_answer};
use crate::widgets::{Answered, Checkbox, EmptyState, Modal};

/// Shows the cell that `question` asks for, with JSON formatted.
#[component]
pub fn CellViewer(selection: GridSelection, question: GridCells, title: String) -> impl IntoView {
    let question = StoredValue::new(question);
    let value = use_answer(Refresh::Never, move || Some(question.get_value()));
    let is_formatted = RwSignal::new(true);
    let close = move || {
        selection.viewed.set(None);
        selection.focus_grid();
    };
    let copy = move |_| {
        selection.copy_answer(GridCells {
            wanted: SelectedText::WholeValue,
            ..question.get_value()
        });
    };
    let format_checkbox = move || {
        let is_json = value.ok()?.formatted_json.is_some();
        is_json.then(|| view! { <Checkbox label="Format JSON" is_checked=is_formatted /> })
    };
    let content = move |value: Arc<CellValue>| {
        let Some(text) = value.text.clone() else {
            return view! { <EmptyState text="The value is null, or is not recorded." /> }
                .into_any();
        };
        let mut length = counted(value.characters, "character");
        if value.is_cut {
            length += &format!(
                ", of which the first {} are shown",
                count(text.chars().count() as u64)
            );
        }
        let shown = move || match &value.formatted_json {
            Some(formatted) if is_formatted.get() => formatted.clone(),
            _ => text.clone(),
        };
        view! {
            <pre class="code" tabindex="0">{shown}</pre>
            <p class="hint">{length}</p>
        }
        .into_any()
    };
    view! {
        <Modal label="Cell value" is_open=Signal::stored(true) on_cancel=Callback::new(move |()| close())>
            <div class="cell-viewer">
                <h2>{title}</h2>
                <Answered answer=value children=content />
                <div class="actions">
                    {format_checkbox}
                    <span class="spacer"></span>
                    <span role="status">{selection.status}</span>
                    <button on:click=copy>"Copy value"</button>
                    <button on:click=move |_| close()>"Close"</button>
                </div>
            </div>
        </Modal>
    }
}
