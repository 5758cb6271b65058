//! Which of a grid's columns are shown, and how wide the user has made them.

use std::collections::BTreeMap;

use icesonde_protocol::grid::GridColumn;
use icesonde_ui_model::widths::ColumnWidth;
use leptos::prelude::*;
use web_sys::Event;

const MIN_WIDTH: f64 = 40.0;

/// What the user has done to one column.
#[derive(Clone, Copy, Default, PartialEq)]
struct ColumnSetting {
    is_hidden: bool,
    /// Its width in pixels, or `None` to fit it to its rows.
    width: Option<f64>,
}

/// A column that is not hidden.
#[derive(Clone, PartialEq)]
pub struct ShownColumn {
    /// Its position among all the grid's columns.
    pub index: u16,
    /// Its title, and how it behaves.
    pub column: GridColumn,
    /// The room that it needs, or that the user has given it.
    pub width: ColumnWidth,
    is_resized: bool,
}

impl ShownColumn {
    /// Writes its CSS track. Spare room goes first to columns that are cut, and the rest to all but
    /// the drawings and those that the user has resized.
    pub fn track(&self) -> String {
        let ColumnWidth { least, full } = self.width;
        if self.column.title.is_empty() || self.is_resized {
            format!("{least}px ")
        } else if full > least {
            format!("minmax({least}px,{full}px) ")
        } else {
            let share = if self.column.is_numeric {
                full / 2.0
            } else {
                full
            };
            format!("minmax({least}px,{share}fr) ")
        }
    }
}

/// The user's settings for a grid's columns, by their positions.
#[derive(Clone, Copy, Default)]
pub struct ColumnSettings(RwSignal<BTreeMap<u16, ColumnSetting>>);

impl ColumnSettings {
    fn get(self, index: u16) -> ColumnSetting {
        self.0.read().get(&index).copied().unwrap_or_default()
    }

    /// Lists the columns that are shown, and tracks the settings.
    pub fn shown(self, columns: &[GridColumn], widths: &[ColumnWidth]) -> Vec<ShownColumn> {
        let all = columns.iter().zip(widths).zip(0..);
        let shown = all.filter_map(|((column, fitted), index)| {
            let ColumnSetting { is_hidden, width } = self.get(index);
            (!is_hidden).then(|| ShownColumn {
                index,
                column: column.clone(),
                width: width.map_or(*fitted, |width| ColumnWidth {
                    least: width,
                    full: width,
                }),
                is_resized: width.is_some(),
            })
        });
        shown.collect()
    }

    /// Sets a column's width in pixels or, with `None`, fits it to its rows again.
    pub fn resize(self, index: u16, width: Option<f64>) {
        self.0.write().entry(index).or_default().width = width.map(|width| width.max(MIN_WIDTH));
    }

    /// Shows every column at its own width.
    pub fn reset(self) {
        self.0.write().clear();
    }
}

/// A menu with a checkbox for each column. The last one that is shown cannot be hidden.
#[component]
pub fn ColumnMenu(columns: Memo<Vec<GridColumn>>, settings: ColumnSettings) -> impl IntoView {
    let is_open = RwSignal::new(false);
    let hidden = Memo::new(move |_| {
        settings
            .0
            .read()
            .values()
            .filter(|each| each.is_hidden)
            .count()
    });
    let titled = Memo::new(move |_| {
        columns
            .read()
            .iter()
            .filter(|each| !each.title.is_empty())
            .count()
    });
    let checkbox = move |(column, index): (GridColumn, u16)| {
        let is_shown = move || !settings.get(index).is_hidden;
        let is_last_shown = move || is_shown() && hidden.get() + 1 >= titled.get();
        let toggle = move |event: Event| {
            settings.0.write().entry(index).or_default().is_hidden = !event_target_checked(&event);
        };
        (!column.title.is_empty()).then(|| {
            view! {
                <label class="checkbox">
                    <input
                        type="checkbox"
                        prop:checked=is_shown
                        disabled=is_last_shown
                        on:change=toggle
                    />
                    {column.title}
                </label>
            }
        })
    };
    let menu = move || {
        is_open.get().then(|| view! {
            <div class="backdrop" on:click=move |_| is_open.set(false)></div>
            <div class="menu">
                <button class="quiet" on:click=move |_| settings.reset()>"Show all, and reset widths"</button>
                {columns.get().into_iter().zip(0..).map(checkbox).collect_view()}
            </div>
        })
    };
    view! {
        <span class="column-menu" on:keydown=move |event| if event.key() == "Escape" { is_open.set(false) }>
            <button
                class="quiet"
                aria-expanded=move || is_open.get().to_string()
                on:click=move |_| is_open.set(!is_open.get_untracked())
            >
                {move || match hidden.get() {
                    0 => "Hide columns".to_owned(),
                    hidden => format!("{hidden} hidden"),
                }}
            </button>
            {menu}
        </span>
    }
}
