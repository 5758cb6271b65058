//! `window.icesonde`, the scripting interface. Its members are public, and stay as they are.

mod changes;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use futures::future::LocalBoxFuture;
use icesonde_client::{ConnectionSettings, OpenRequest, Opened, enter};
use icesonde_core::relation::{ChangesSince, ReadTotals, Relation, TableVersionRef, UpdateKey};
use icesonde_core::selection::FilterText;
use icesonde_core::sql_text::{EngineQueries, SqlError};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::{
    CountTotals, PinSnapshot, PlanFiles, ResultJson, SimulateExpiry,
};
use icesonde_protocol::scan::{DEFAULT_BUDGET_BYTES, ResultProgress};
use icesonde_ui_model::captions;
use icesonde_ui_model::editor::line_and_column;
use js_sys::{Array, JSON, Object, Promise, Reflect};
use leptos::prelude::window;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use crate::net::BrowserPlatform;
use crate::runs::{PreviewRequest, RunHandle, RunObserver};
use crate::session::{Session, SessionContent};
use crate::state::App;
use crate::workers::ask;
use crate::{runs, sources};

pub fn install(app: App) {
    let propose = method(move |arguments| changes::propose(app, arguments));
    let api = object([
        (
            "open",
            method(move |[location, options, _]| open(app, location, options)),
        ),
        ("propose", propose),
    ]);
    Reflect::set(&window(), &"icesonde".into(), &api).unwrap_or_default();
}

/// Empty once closed. A call keeps it, since the script's own table object may be collected before the call ends.
type ScriptHandle = Rc<RefCell<Option<Arc<Session>>>>;

fn id_of(table: &ScriptHandle) -> Result<SessionId> {
    table
        .borrow()
        .as_ref()
        .map(|session| session.id)
        .ok_or_else(closed)
}

async fn open(app: App, location: JsValue, options: JsValue) -> Result<JsValue> {
    let options = properties(&options);
    let allowed = options
        .iter()
        .filter(|(name, _)| name == "allowed-origins")
        .flat_map(|(_, all)| all.split([',', ' ']));
    let tab = BrowserPlatform::unattended(
        allowed
            .map(|origin| origin.trim_end_matches('/').to_owned())
            .collect(),
    );
    let entrance = OpenRequest::new(
        &location.as_string().unwrap_or_default(),
        ConnectionSettings::from_properties(options),
    );
    let Opened::Data(located, catalog) = enter(tab, &entrance, None).await? else {
        return Err(
            bad_input("it is a catalog, a namespace or a view, not a table")
                .remedy("Name one of its tables."),
        );
    };
    let session = Session::open(located, catalog).await?;
    if let SessionContent::File(location) | SessionContent::Files(location) = &session.opened {
        sources::forget(&session.source.connection);
        let what = if matches!(session.opened, SessionContent::File(_)) {
            "a Parquet file"
        } else {
            "plain data"
        };
        return Err(bad_input(&format!("it is {what}, not a table"))
            .in_file(location)
            .remedy("Use the page's Open box, or name it in a query."));
    }
    let session = Rc::new(RefCell::new(Some(Arc::new(session))));
    let (planning, query_state, closing) = (session.clone(), session.clone(), session.clone());
    let plan = method(move |[filter, at, _]| plan(planning.clone(), filter, at));
    let sql = method(move |[text, at, _]| sql(query_state.borrow().clone(), text, at));
    let (expiring, comparing) = (session.clone(), session.clone());
    let changes = method(move |arguments| changes(comparing.borrow().clone(), arguments));
    let expiry = method(move |[policy, ..]| expiry(expiring.clone(), policy));
    let summary = method(move |[at, ..]| summary(session.clone(), at));
    let show = method(move |_| {
        app.open(&entrance);
        async { Ok(JsValue::UNDEFINED) }
    });
    let close = method(move |_| {
        closing
            .take()
            .iter()
            .for_each(|session| sources::forget(&session.source.connection));
        async { Ok(JsValue::UNDEFINED) }
    });
    Ok(object([
        ("summary", summary),
        ("plan", plan),
        ("sql", sql),
        ("expiry", expiry),
        ("changes", changes),
        ("show", show),
        ("close", close),
    ]))
}

/// With no user to ask, a scan past the budget is refused.
struct Script {
    budget: u64,
    filled: Cell<ResultProgress>,
}

impl Script {
    fn new(options: &JsValue) -> Self {
        let budget = Reflect::get(options, &"budgetBytes".into())
            .ok()
            .and_then(|bytes| bytes.as_f64());
        Self {
            budget: budget.map_or(DEFAULT_BUDGET_BYTES, |bytes| bytes as u64),
            filled: Cell::default(),
        }
    }
}

impl RunObserver for Script {
    fn begin(&self, planned: ReadTotals, _: EngineQueries) -> LocalBoxFuture<'_, Result<()>> {
        let refusal = Problem::new(Cause::TooLarge, captions::over_budget(planned, self.budget))
            .remedy("Filter it, or pass a larger { budgetBytes }.");
        Box::pin(async move {
            if planned.bytes > self.budget {
                Err(refusal)
            } else {
                Ok(())
            }
        })
    }

    fn report(&self, filled: ResultProgress) {
        self.filled.set(filled);
    }
}

async fn sql(session: Option<Arc<Session>>, text: JsValue, at: JsValue) -> Result<JsValue> {
    let (session, text) = (
        session.ok_or_else(closed)?,
        text.as_string()
            .ok_or_else(|| bad_input("the query is not a string"))?,
    );
    let (script, run) = (Script::new(&at), RunHandle::new(session.id));
    let notes = runs::query(
        &session,
        &run,
        TableVersionRef::Pinned(snapshot_of(&at)?),
        text.clone(),
        &script,
    )
    .await
    .map_err(|SqlError { problem, place }| {
        let at = place
            .map(|place| line_and_column(&text, place))
            .map(|(line, column)| format!(", at line {line}, column {column}"));
        Problem {
            detail: problem.detail + &at.unwrap_or_default(),
            ..problem
        }
    })?;
    rows(&run, &script, &notes).await
}

async fn changes(
    session: Option<Arc<Session>>,
    [from, to, options]: [JsValue; 3],
) -> Result<JsValue> {
    let end = |value: JsValue| {
        let wrong = || {
            bad_input("a snapshot is not given as a string")
                .remedy("Pass each id as a string: a number loses digits.")
        };
        value
            .as_string()
            .filter(|text| !text.trim().is_empty())
            .ok_or_else(wrong)
    };
    let from = if from.is_null() {
        ChangesSince::Start
    } else {
        ChangesSince::At(end(from)?)
    };
    let relation = Relation::Changes {
        from,
        to: TableVersionRef::Pinned(Some(end(to)?)),
        pairing: UpdateKey::None,
    };
    let session = session.ok_or_else(closed)?;
    let (script, run) = (Script::new(&options), RunHandle::new(session.id));
    let notes = runs::preview(&run, PreviewRequest::all_of(relation, None), &script)
        .await?
        .notes;
    rows(&run, &script, &notes).await
}

async fn rows(run: &RunHandle, script: &Script, notes: &[String]) -> Result<JsValue> {
    let too_long = |_| {
        Problem::new(
            Cause::TooLarge,
            "the result is past the browser's limit on a string",
        )
        .remedy("Add a LIMIT.")
    };
    let rows =
        JSON::parse(&ask(run.session, ResultJson { run: run.id }).await?).map_err(too_long)?;
    let ReadTotals { files, bytes } = script.filled.get().reads;
    let more = object([
        ("notes", strings(notes)),
        ("filesRead", number(files)),
        ("bytesRead", number(bytes)),
    ]);
    Ok(Object::assign(rows.unchecked_ref::<Object>(), more.unchecked_ref()).into())
}

fn strings(all: &[String]) -> JsValue {
    all.iter().map(JsValue::from).collect::<Array>().into()
}

async fn summary(table: ScriptHandle, at: JsValue) -> Result<JsValue> {
    let session = id_of(&table)?;
    let snapshot = ask(
        session,
        PinSnapshot {
            at: snapshot_of(&at)?,
            filter: None,
        },
    )
    .await?
    .snapshot;
    let (totals, warnings) = ask(session, CountTotals { snapshot }).await?;
    Ok(object([
        (
            "snapshotId",
            snapshot.map_or(JsValue::NULL, |id| id.to_string().into()),
        ),
        ("dataFiles", number(totals.data_files)),
        ("deleteFiles", number(totals.delete_files)),
        ("dataBytes", number(totals.data_bytes)),
        (
            "recordCount",
            if totals.files_without_record_count > 0 {
                f64::NAN.into()
            } else {
                number(totals.record_count)
            },
        ),
        ("partitions", number(totals.partitions)),
        ("warnings", strings(&warnings)),
    ]))
}

async fn plan(table: ScriptHandle, filter: JsValue, at: JsValue) -> Result<JsValue> {
    let session = id_of(&table)?;
    let sql = filter
        .as_string()
        .ok_or_else(|| bad_input("the filter is not a string"))?;
    let pinned = ask(
        session,
        PinSnapshot {
            at: snapshot_of(&at)?,
            filter: None,
        },
    )
    .await?;
    let totals = ask(
        session,
        PlanFiles {
            snapshot: pinned.snapshot,
            filter: FilterText {
                sql,
                schema_id: pinned.schema_id,
            },
        },
    )
    .await?;
    Ok(object([
        ("dataFiles", number(totals.data_files)),
        ("dataBytes", number(totals.data_bytes)),
    ]))
}

async fn expiry(table: ScriptHandle, policy: JsValue) -> Result<JsValue> {
    let member = |name: &str| Reflect::get(&policy, &name.into()).unwrap_or_default();
    let older_than = member("olderThan")
        .as_string()
        .ok_or_else(|| bad_input("olderThan is not a string"))?;
    let retain_last = member("retainLast")
        .as_f64()
        .filter(|count| *count >= 1.0 && count.fract() == 0.0);
    let retain_last = retain_last
        .ok_or_else(|| bad_input("retainLast is not a whole number of at least 1"))?
        as u64;
    let expired = ask(
        id_of(&table)?,
        SimulateExpiry {
            older_than,
            retain_last,
            now_ms: crate::now_ms(),
        },
    )
    .await?;
    Ok(object([
        (
            "snapshots",
            strings(&Vec::from_iter(
                expired.snapshots.iter().map(ToString::to_string),
            )),
        ),
        ("dataFiles", number(expired.data.files)),
        ("dataBytes", number(expired.data.bytes)),
        ("deleteFiles", number(expired.deletes.files)),
        ("deleteBytes", number(expired.deletes.bytes)),
        ("metadataFiles", number(expired.metadata.files)),
        ("metadataBytes", number(expired.metadata.bytes)),
    ]))
}

fn number(value: u64) -> JsValue {
    JsValue::from_f64(value as f64)
}

fn closed() -> Problem {
    bad_input("the table has been closed").remedy("Open it again.")
}

fn snapshot_of(at: &JsValue) -> Result<Option<String>> {
    let is_absent = |value: &JsValue| value.is_undefined() || value.is_null();
    let wrong = || {
        bad_input("the snapshot is not given as { snapshot: \"<id>\" }")
            .remedy("Pass the id as a string: a number loses digits.")
    };
    if is_absent(at) {
        return Ok(None);
    }
    match Reflect::get(at, &"snapshot".into()).map_err(|_| wrong())? {
        id if is_absent(&id) => Ok(None),
        id => id.as_string().map(Some).ok_or_else(wrong),
    }
}

fn bad_input(detail: &str) -> Problem {
    Problem::new(Cause::BadInput, detail)
}

fn properties(options: &JsValue) -> Vec<(String, String)> {
    let entries = options
        .dyn_ref::<Object>()
        .map(Object::entries)
        .unwrap_or_default();
    let pairs = entries
        .iter()
        .map(JsValue::unchecked_into::<Array>)
        .filter_map(|pair| {
            let value = pair.get(1);
            Some((
                pair.get(0).as_string()?,
                value
                    .as_string()
                    .or(value.as_bool().map(|flag| flag.to_string()))?,
            ))
        });
    pairs.collect()
}

fn object<const N: usize>(members: [(&str, JsValue); N]) -> JsValue {
    let object = Object::new();
    for (name, value) in members {
        Reflect::set(&object, &name.into(), &value).unwrap_or_default();
    }
    object.into()
}

/// A function of up to three arguments that returns a promise, and rejects with an `Error`.
fn method<F: Future<Output = Result<JsValue>> + 'static>(
    call: impl Fn([JsValue; 3]) -> F + 'static,
) -> JsValue {
    let function = Closure::<dyn Fn(JsValue, JsValue, JsValue) -> Promise>::new(
        move |first, second, third| {
            let work = call([first, second, third]);
            future_to_promise(async {
                work.await
                    .map_err(|problem| js_sys::Error::new(&problem.to_string()).into())
            })
        },
    );
    function.into_js_value()
}
