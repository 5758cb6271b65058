//! The inventory of a catalog's tables: their totals, their sizes by namespace, and a grid of all.

use icesonde_core::quoting::Engine;
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::inventory::InventoryRow;
use icesonde_ui_model::inventory::{DEFAULT_PRICE, PRICE_KEY, StoragePrice, total_tiles};
use icesonde_ui_model::ranking::unlisted_text;
use leptos::prelude::*;
use web_sys::Event;

use crate::charts::TreemapChart;
use crate::preferences::{store, stored, zone};
use crate::state::{AnswerContext, App, RankingCandidates, TableState, TaskSlot};
use crate::widgets::{
    Card, EmptyState, Grid, Note, ProblemNotice, ProgressBar, ProgressCount, Switch, TileFigure,
};
use crate::workers::{connect_without_storage, disconnect};

/// Shows the inventory of these tables, and fills it in for as long as it is shown.
#[component]
pub fn InventoryView(candidates: RankingCandidates) -> impl IntoView {
    let app = App::get();
    let inventory = app.inventory;
    let candidates = StoredValue::new(candidates);
    let task = TaskSlot::new();
    Effect::new(move || {
        inventory.cleared.track();
        if inventory.is_stopped.get() {
            task.cancel();
        } else {
            task.start(inventory.fill(candidates.get_value()));
        }
    });

    let listed = Memo::new(move |_| {
        let latest = inventory.latest.read();
        let latest = latest
            .as_ref()
            .filter(|latest| latest.candidates == *candidates.read_value())?;
        Some(latest.rows_with(app.ranking.latest.read().as_ref()))
    });
    let rows = Signal::derive(move || listed.get().unwrap_or_default());
    let has_tables = Memo::new(move |_| listed.read().as_ref().map(|rows| !rows.is_empty()));
    if use_context::<TableState>().is_none() {
        Effect::new(move || {
            let rows = rows.read();
            let engines = rows.iter().filter_map(|row| row.read()?.engine);
            app.writing_engine.set(Engine::most_frequent(engines));
        });
    }

    let unlisted_note = move || {
        let unlisted = inventory.latest.read().as_ref()?.unlisted;
        let text = unlisted_text(unlisted);
        (unlisted > 0).then(|| view! { <Note title="Some tables may be missing." text /> })
    };
    let content = move |has_tables| match has_tables {
        Some(true) => view! { <InventoryCards rows /> }.into_any(),
        Some(false) => {
            view! { <Card title="Tables"><EmptyState text="No table was found." /></Card> }
                .into_any()
        }
        None => view! { <Card title="Tables"><EmptyState text="Reading…" /></Card> }.into_any(),
    };
    view! {
        {unlisted_note}
        <Switch on=has_tables children=content />
    }
}

/// The totals, the treemap and the grid.
#[component]
fn InventoryCards(rows: Signal<Vec<InventoryRow>>) -> impl IntoView {
    let inventory = App::get().inventory;
    // The grid's rows come with each question, so its session reads no file.
    let session = connect_without_storage();
    AnswerContext::provide(session);
    on_cleanup(move || disconnect(session));

    let typed_price = RwSignal::new(stored(PRICE_KEY).unwrap_or_default());
    let price = Memo::new(move |_| StoragePrice::parse(&typed_price.read()));
    let set_price = move |event: Event| {
        let text = event_target_value(&event);
        store(PRICE_KEY, &text);
        typed_price.set(text);
    };
    let price_input = move || {
        view! {
            <label class="dropdown price">
                "Price per GiB-month"
                <input placeholder=DEFAULT_PRICE prop:value=typed_price on:change=set_price />
            </label>
        }
    };
    let tiles = move || {
        let tiles = total_tiles(&rows.read(), price.get().ok().as_ref());
        tiles.map(|tile| view! { <TileFigure tile /> })
    };
    let caption = move || {
        let listed_ms = inventory.latest.read().as_ref()?.listed_ms;
        Some(format!(
            "from snapshot summaries · listed {}",
            zone().time_as(listed_ms, "%-d %b %H:%M")
        ))
    };
    let source = Signal::derive(move || Some(GridSource::Table(TableGrid::Inventory(rows.get()))));
    view! {
        <div class="tiles even">{tiles}</div>
        {move || price.get().err().map(|problem| view! { <ProblemNotice problem /> })}
        <Card title="Size by namespace" caption=price_input>
            <TreemapChart rows />
        </Card>
        <Card
            title="Tables"
            class="fill inventory"
            tools=move || view! { <InventoryProgress rows /> }
            caption=move || caption
        >
            <Grid source noun="table" sort=Some(inventory.sort) search=Some(inventory.search) />
            <p class="hint">"An asterisk marks a partial figure. Point at it to see what it leaves out."</p>
        </Card>
    }
}

/// A bar while tables are being read, or a button that goes on after the user has stopped that.
#[component]
fn InventoryProgress(rows: Signal<Vec<InventoryRow>>) -> impl IntoView {
    let is_stopped = App::get().inventory.is_stopped;
    let progress = ArcSignal::derive(move || {
        let rows = rows.read();
        ProgressCount {
            done: rows.iter().filter(|row| row.figures.is_some()).count() as u32,
            total: Some(rows.len() as u32),
        }
    });
    let has_unread = Memo::new(move |_| rows.read().iter().any(|row| row.figures.is_none()));
    let on_cancel = Callback::new(move |()| is_stopped.set(true));
    move || match (has_unread.get(), is_stopped.get()) {
        (false, _) => ().into_any(),
        (true, false) => view! { <ProgressBar progress=progress.clone() on_cancel /> }.into_any(),
        (true, true) => view! {
            <button on:click=move |_| is_stopped.set(false)>"Read the remaining tables"</button>
        }
        .into_any(),
    }
}
