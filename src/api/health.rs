//! The method of a script's table that gives its health report.

use std::sync::Arc;

use icesonde_core::selection::FileScope;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::diagnosis::{AnalysisRequest, Block, ReportFormat, Topic};
use icesonde_protocol::question::{
    Analyze, Collect, ExportHealthReport, LoadSnapshot, PinSnapshot,
};
use icesonde_ui_model::route::StatementTarget;
use js_sys::{JSON, Reflect};
use wasm_bindgen::prelude::*;

use super::js::snapshot_option;
use crate::clock::now_ms;
use crate::session::Session;
use crate::state::{folder_sharing, table_identity};
use crate::workers::ask;

/// Runs the checks that the Health view runs unasked or, with `allChecks`, every check.
pub async fn health(session: Result<Arc<Session>>, options: JsValue) -> Result<JsValue> {
    let session = session?;
    let member = |name: &str| Reflect::get(&options, &name.into()).unwrap_or_default();
    let at = snapshot_option(&options)?;
    let snapshot = ask(session.id, PinSnapshot { at, filter: None })
        .await?
        .snapshot;
    let load = LoadSnapshot {
        snapshot,
        filter: None,
        allows_sample: false,
    };
    ask(session.id, load).await?;

    let names = StatementTarget {
        catalog: member("catalog").as_string(),
        ..StatementTarget::default()
    };
    let mut identity = table_identity(&session, &names, now_ms());
    if session.source.catalog.is_some() {
        identity.sharing = folder_sharing::look_up(&session).await;
    }
    let request = AnalysisRequest {
        topic: Topic::Health,
        scope: FileScope {
            snapshot,
            ..FileScope::default()
        },
        options: Vec::new(),
        identity,
    };
    collect_offers(&session, &request, member("allChecks").is_truthy()).await?;

    let question = ExportHealthReport {
        request,
        format: ReportFormat::Json,
        is_redacted: member("redact").is_truthy(),
    };
    JSON::parse(&ask(session.id, question).await?)
        .map_err(|_| Problem::new(Cause::TooLarge, "the browser could not hold the report"))
}

/// Takes each offer to read more once. One offer may lead to another.
async fn collect_offers(
    session: &Session,
    request: &AnalysisRequest,
    takes_all: bool,
) -> Result<()> {
    let mut taken = Vec::new();
    loop {
        let sections = ask(
            session.id,
            Analyze {
                request: request.clone(),
            },
        )
        .await?;
        let mut blocks = sections.iter().flat_map(|section| &section.blocks);
        let next = blocks.find_map(|block| match block {
            Block::Offer(offer) if takes_all || offer.is_cheap => {
                Some(offer.collection).filter(|collection| !taken.contains(collection))
            }
            _ => None,
        });
        let Some(collection) = next else {
            return Ok(());
        };
        taken.push(collection);
        let request = request.clone();
        ask(
            session.id,
            Collect {
                request,
                collection,
            },
        )
        .await?;
    }
}
