//! `icesonde.open`, and the table object that it gives a script.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use icesonde_client::{ConnectionSettings, OpenRequest, Opened, open_location};
use icesonde_core::selection::{FilterText, TypedFilter};
use icesonde_core::{Problem, Result};
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::{CountTotals, PinSnapshot, PlanFiles, SimulateExpiry};
use icesonde_protocol::report::{CountedTotals, PinReport};
use js_sys::Reflect;
use wasm_bindgen::prelude::*;

use super::js::{bad_input, method, number, object, properties, snapshot_option, strings};
use super::{health, rows};
use crate::clock::now_ms;
use crate::net::BrowserPlatform;
use crate::session::Session;
use crate::sources;
use crate::state::App;
use crate::workers::ask;

/// The session of a script's table, until the script closes it.
///
/// A call keeps a clone, since the script's own table object may be collected before the call ends.
#[derive(Clone)]
struct ScriptHandle(Rc<RefCell<Option<Arc<Session>>>>);

impl ScriptHandle {
    fn session(&self) -> Result<Arc<Session>> {
        self.0.borrow().clone().ok_or_else(closed)
    }

    /// Returns the session, and fails if what is open is plain files.
    fn table(&self) -> Result<Arc<Session>> {
        let session = self.session()?;
        if session.source.is_table {
            return Ok(session);
        }
        Err(
            bad_input("only an Iceberg table has this method, and plain files are open")
                .in_file(&session.source.known.location)
                .with_remedy("Read the files with sql(), in which they are called t."),
        )
    }

    fn session_id(&self) -> Result<SessionId> {
        Ok(self.table()?.id)
    }

    fn close(&self) {
        if let Some(session) = self.0.take() {
            sources::forget(&session.source.connection);
        }
    }
}

fn closed() -> Problem {
    bad_input("the table has been closed").with_remedy("Open the table again.")
}

/// Opens a table or files for a script, without changing what the page shows or asking the user anything.
pub async fn open(app: App, location: JsValue, options: JsValue) -> Result<JsValue> {
    let options = properties(&options);
    let allowed_origins = options
        .iter()
        .filter(|(name, _)| name == "allowed-origins")
        .flat_map(|(_, origins)| origins.split([',', ' ']))
        .map(|origin| origin.trim_end_matches('/').to_owned())
        .collect();
    let platform = BrowserPlatform::unattended(allowed_origins);
    let request = OpenRequest::new(
        &location.as_string().unwrap_or_default(),
        ConnectionSettings::from_properties(options),
    );

    let Opened::Data { located, catalog } = open_location(platform, &request, None).await? else {
        let detail = "the location is a catalog, a namespace or a view, not a table";
        return Err(bad_input(detail).with_remedy("Give the name or location of a table."));
    };
    let session = Session::open(located, catalog).await?;
    Ok(table_object(app, request, session))
}

fn table_object(app: App, request: OpenRequest, session: Session) -> JsValue {
    let handle = ScriptHandle(Rc::new(RefCell::new(Some(Arc::new(session)))));

    let table = handle.clone();
    let summary = method(move |[options, ..]| summary(table.clone(), options));

    let table = handle.clone();
    let plan = method(move |[filter, options, _]| plan(table.clone(), filter, options));

    let table = handle.clone();
    let sql = method(move |[text, options, _]| rows::sql(table.session(), text, options));

    let table = handle.clone();
    let expiry = method(move |[policy, ..]| expiry(table.clone(), policy));

    let table = handle.clone();
    let changes = method(move |arguments| rows::changes(table.table(), arguments));

    let table = handle.clone();
    let health = method(move |[options, ..]| health::health(table.table(), options));

    let show = method(move |_| {
        app.open(&request);
        async { Ok(JsValue::UNDEFINED) }
    });
    let close = method(move |_| {
        handle.close();
        async { Ok(JsValue::UNDEFINED) }
    });
    object([
        ("summary", summary),
        ("plan", plan),
        ("sql", sql),
        ("expiry", expiry),
        ("changes", changes),
        ("health", health),
        ("show", show),
        ("close", close),
    ])
}

async fn pin_snapshot(session: SessionId, options: &JsValue) -> Result<PinReport> {
    let at = snapshot_option(options)?;
    ask(session, PinSnapshot { at, filter: None }).await
}

async fn summary(table: ScriptHandle, options: JsValue) -> Result<JsValue> {
    let session = table.session_id()?;
    let snapshot = pin_snapshot(session, &options).await?.snapshot;
    let CountedTotals { totals, warnings } = ask(session, CountTotals { snapshot }).await?;

    let snapshot_id = snapshot.map_or(JsValue::NULL, |id| id.to_string().into());
    let record_count = if totals.files_without_record_count > 0 {
        f64::NAN.into()
    } else {
        number(totals.record_count)
    };
    Ok(object([
        ("snapshotId", snapshot_id),
        ("dataFiles", number(totals.data_files)),
        ("deleteFiles", number(totals.delete_files)),
        ("dataBytes", number(totals.data_bytes)),
        ("recordCount", record_count),
        ("partitions", number(totals.partitions)),
        ("warnings", strings(&warnings)),
    ]))
}

async fn plan(table: ScriptHandle, filter: JsValue, options: JsValue) -> Result<JsValue> {
    let session = table.session_id()?;
    let sql = filter
        .as_string()
        .ok_or_else(|| bad_input("the filter is not a string"))?;
    let table_name = table.session()?.source.known.name.clone();
    let pinned = pin_snapshot(session, &options).await?;

    let question = PlanFiles {
        snapshot: pinned.snapshot,
        filter: FilterText {
            typed: TypedFilter::new(sql, table_name, now_ms()),
            schema_id: pinned.schema_id,
        },
    };
    let totals = ask(session, question).await?;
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
        .filter(|count| *count >= 1.0 && count.fract() == 0.0)
        .ok_or_else(|| bad_input("retainLast is not a whole number of at least 1"))?;

    let question = SimulateExpiry {
        older_than,
        retain_last: retain_last as u64,
        now_ms: now_ms(),
    };
    let expired = ask(table.session_id()?, question).await?;

    let snapshots = Vec::from_iter(expired.snapshots.iter().map(ToString::to_string));
    Ok(object([
        ("snapshots", strings(&snapshots)),
        ("dataFiles", number(expired.data.files)),
        ("dataBytes", number(expired.data.bytes)),
        ("deleteFiles", number(expired.deletes.files)),
        ("deleteBytes", number(expired.deletes.bytes)),
        ("metadataFiles", number(expired.metadata.files)),
        ("metadataBytes", number(expired.metadata.bytes)),
    ]))
}
