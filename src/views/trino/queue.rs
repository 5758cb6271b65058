//! The card that plans and shows the queue of compactions, and its line in the status bar.

use std::time::Duration;

use icesonde_core::units::{bytes, counted, duration_text};
use icesonde_ui_model::ranking::RankedTable;
use icesonde_ui_model::trino::queue::{JobState, QueueJob, plan_round, plan_text, round_text};
use leptos::prelude::*;
use web_sys::Event;

use super::connect::ConnectedLine;
use super::dialog::{OutcomeBlocks, badge_class};
use super::permission::WritingOffer;
use crate::clock::now_ms;
use crate::state::{App, BrowsedCatalog, QueuePhase, QueueSettings, QueueState};
use crate::widgets::{Card, Caution, Note, Paragraph, Switch, use_ticks};

/// Each running job holds one of the browser's six connections.
const CONCURRENCIES: [u64; 4] = [1, 2, 3, 4];
const BYTE_LIMITS: [u64; 7] = [
    1 << 20,
    100 << 20,
    1 << 30,
    10 << 30,
    100 << 30,
    1 << 40,
    10 << 40,
];
/// The minutes between two rounds. Zero stands for one round alone.
const INTERVALS: [u64; 6] = [0, 5, 15, 60, 6 * 60, 24 * 60];
const MINUTE_MS: i64 = 60_000;

#[derive(Clone, Copy, PartialEq)]
enum Shown {
    Nothing,
    Plan,
    Queue,
}

/// The catalog's queue if it has been started, and otherwise the plan for the tables in `ranked`.
#[component]
pub fn QueueCard(
    catalog: BrowsedCatalog,
    /// Every table of the catalog, or `None` until all have been examined.
    ranked: Signal<Option<Vec<RankedTable>>>,
) -> impl IntoView {
    let App { queue, writing, .. } = App::get();
    let catalog = StoredValue::new(catalog);
    let shown = Memo::new(move |_| {
        if queue.catalog.read().as_ref() == Some(&*catalog.read_value()) {
            Shown::Queue
        } else if ranked.read().is_some() && !writing.is_site_read_only() {
            Shown::Plan
        } else {
            Shown::Nothing
        }
    });
    let content = move |shown| {
        let body = match shown {
            Shown::Nothing => return None,
            Shown::Plan => view! { <QueuePlan catalog=catalog.get_value() ranked /> }.into_any(),
            Shown::Queue => view! { <StartedQueue /> }.into_any(),
        };
        Some(view! {
            <Card
                title="Compact on Trino"
                class="queue"
                caption=|| "worst tables first; never expires snapshots or deletes files"
            >
                {body}
            </Card>
        })
    };
    view! { <Switch on=shown children=content /> }
}

/// The limits, the statements that they leave, and the button that starts the queue.
#[component]
fn QueuePlan(catalog: BrowsedCatalog, ranked: Signal<Option<Vec<RankedTable>>>) -> impl IntoView {
    let App {
        queue,
        router,
        trino,
        writing,
        ..
    } = App::get();
    let jobs = Memo::new(move |_| {
        let tables = ranked.get().unwrap_or_default();
        plan_round(&tables, queue.settings.get().max_bytes, &Default::default())
    });
    let repeats = move || queue.settings.get().interval_ms.is_some();
    let start = Callback::new(move |()| {
        if let Some(client) = untrack(|| trino.client()) {
            let statement_target = router
                .route
                .read_untracked()
                .statement_target
                .for_any_table();
            queue.start(
                client,
                catalog.clone(),
                statement_target,
                jobs.get_untracked(),
            );
        }
    });
    let cannot_start = move || {
        let has_work = repeats() || jobs.read().iter().any(|job| job.state == JobState::Waiting);
        !has_work
            || !writing.is_on_for_trino()
            || writing.trino_refusal().is_some()
            || queue.is_active()
    };

    let permission = move || match writing.trino_refusal() {
        Some(problem) => view! { <Caution problem /> }.into_any(),
        None => view! { <WritingOffer /> }.into_any(),
    };
    let repeat_hint = move || {
        let text = "Each later round checks every table again, and runs any needed compactions \
            without asking. The queue stops when you close the tab or leave this catalog.";
        repeats().then(|| view! { <Paragraph class="hint" text /> })
    };
    view! {
        <QueueLimits />
        {repeat_hint}
        <ConnectedLine />
        {permission}
        <div class="notice with-button offer">
            <p role="status">{move || plan_text(&jobs.read())}</p>
            <button
                class="primary"
                disabled=cannot_start
                on:click=move |_| trino.when_connected(start)
            >
                "Start the queue"
            </button>
        </div>
        <JobTable jobs=jobs.into() is_plan=true />
    }
}

/// The three choices of [`QueueSettings`].
#[component]
fn QueueLimits() -> impl IntoView {
    let interval_text = |minutes: u64| match minutes {
        0 => "Never".to_owned(),
        60 => "1 h after each round".to_owned(),
        _ => format!(
            "{} after each round",
            duration_text(minutes as i64 * MINUTE_MS)
        ),
    };
    view! {
        <div class="handing">
            <LimitChoice
                label="Concurrent tables"
                values=&CONCURRENCIES
                text=|count| count.to_string()
                get=|settings| settings.concurrency as u64
                set=|settings, count| settings.concurrency = count as usize
            />
            <LimitChoice
                label="Max bytes rewritten per round"
                values=&BYTE_LIMITS
                text=bytes
                get=|settings| settings.max_bytes
                set=|settings, size| settings.max_bytes = size
            />
            <LimitChoice
                label="Repeat"
                values=&INTERVALS
                text=interval_text
                get=|settings| (settings.interval_ms.unwrap_or(0) / MINUTE_MS) as u64
                set=|settings, minutes| {
                    settings.interval_ms = (minutes > 0).then_some(minutes as i64 * MINUTE_MS);
                }
            />
        </div>
    }
}

/// A `select` for one of the queue's settings, which is fixed while the queue is active.
#[component]
fn LimitChoice(
    label: &'static str,
    values: &'static [u64],
    text: fn(u64) -> String,
    get: fn(QueueSettings) -> u64,
    set: fn(&mut QueueSettings, u64),
) -> impl IntoView {
    let queue = App::get().queue;
    let on_change = move |event: Event| {
        if let Ok(value) = event_target_value(&event).parse() {
            set(&mut queue.settings.write(), value);
        }
    };
    let options = values.iter().map(|&value| {
        view! {
            <option value=value prop:selected=move || get(queue.settings.get()) == value>
                {text(value)}
            </option>
        }
    });
    view! {
        <label class="dropdown">
            {label}
            <select disabled=move || queue.is_active() on:change=on_change>
                {options.collect_view()}
            </select>
        </label>
    }
}

/// The latest round's jobs, with the button that stops the queue.
#[component]
fn StartedQueue() -> impl IntoView {
    let queue = App::get().queue;
    let unexamined_note = move || {
        let count = queue.unexamined.get() as u64;
        (count > 0).then(|| {
            let text = format!("This round could not check {count} of the tables and namespaces.");
            view! { <Note title="Some tables may be missing." text /> }
        })
    };
    view! {
        <QueueLimits />
        <div class="notice with-button offer">
            <p role="status">{use_queue_text(queue)}</p>
            <Show
                when=move || queue.is_active()
                fallback=move || view! { <button on:click=move |_| queue.clear()>"Clear"</button> }
            >
                <button disabled=queue.is_stopping on:click=move |_| queue.stop()>
                    "Stop the queue"
                </button>
            </Show>
        </div>
        {unexamined_note}
        <JobTable jobs=queue.jobs.into() is_plan=false />
    }
}

/// Follows what the queue is doing, in a sentence or two.
fn use_queue_text(queue: QueueState) -> Memo<String> {
    let ticks = use_ticks(Duration::from_secs(10));
    Memo::new(move |_| {
        let round = format!(
            "Round {}: {}.",
            queue.round.get(),
            round_text(&queue.jobs.read())
        );
        match queue.phase.get() {
            QueuePhase::Idle => format!("{round} The queue has ended."),
            _ if queue.is_stopping.get() => format!("{round} Stopping…"),
            QueuePhase::Running => round,
            QueuePhase::Examining => format!("{round} Checking the tables for the next round…"),
            QueuePhase::WaitingUntil(time_ms) => {
                ticks.track();
                let minutes = ((time_ms - now_ms()).max(1) as u64).div_ceil(MINUTE_MS as u64);
                format!(
                    "{round} The next round starts in {}.",
                    counted(minutes, "minute")
                )
            }
        }
    })
}

/// A row for each job. Only the rows whose jobs change are drawn again.
#[component]
fn JobTable(
    jobs: Signal<Vec<QueueJob>>,
    /// Whether the jobs have yet to be agreed to, so that their statements are shown unfolded.
    is_plan: bool,
) -> impl IntoView {
    let count = Memo::new(move |_| jobs.read().len());
    move || {
        let rows = (0..count.get()).map(|index| {
            let job = Memo::new(move |_| jobs.read().get(index).cloned());
            view! { <JobRow job is_plan /> }
        });
        (count.get() > 0).then(|| {
            view! {
                <table class="plain">
                    <thead>
                        <tr>
                            <th>"Table and statements"</th>
                            <th class="numeric">"Max bytes rewritten"</th>
                            <th>"Status"</th>
                        </tr>
                    </thead>
                    <tbody>{rows.collect_view()}</tbody>
                </table>
            }
        })
    }
}

/// One table's findings and exact statements, and how far they have got.
#[component]
fn JobRow(job: Memo<Option<QueueJob>>, is_plan: bool) -> impl IntoView {
    let text = move |part: fn(&QueueJob) -> String| move || job.read().as_ref().map(part);
    let state = Memo::new(move |_| job.read().as_ref().map(|job| job.state.clone()));
    let status = move || {
        let state = state.get()?;
        let label = state.label();
        Some(view! {
            <span class=badge_class(label)>{label}</span>
            <Paragraph text=state.text() />
        })
    };
    let outcome = move || match state.get()? {
        JobState::Ended(outcome) => Some(view! { <OutcomeBlocks outcome=*outcome /> }),
        _ => None,
    };
    view! {
        <tr>
            <td>
                <details open=is_plan>
                    <summary>
                        <strong>{text(|job| job.name.clone())}</strong>
                        <span class="reasons">{text(|job| job.reasons.join("; "))}</span>
                    </summary>
                    <div class="snippet">
                        <pre class="code" tabindex="0">
                            {text(|job| job.change.statement.text())}
                        </pre>
                    </div>
                    {outcome}
                </details>
            </td>
            <td class="numeric">
                {text(|job| job.change.statement.rewritten_bytes.map_or("–".to_owned(), bytes))}
            </td>
            <td class="job-status">{status}</td>
        </tr>
    }
}

/// Says in the status bar that the queue is active, with a link to it.
#[component]
pub fn QueueStatus() -> impl IntoView {
    let App { queue, router, .. } = App::get();
    let is_active = Memo::new(move |_| queue.is_active());
    move || {
        let catalog = queue.catalog.get().filter(|_| is_active.get())?;
        let href = move || catalog.href(&catalog.client.location(), router);
        Some(view! {
            <span class="queue-status">
                <a href=href>"Compaction queue"</a>
                " · "
                {use_queue_text(queue)}
            </span>
        })
    }
}
