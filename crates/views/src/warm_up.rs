//! Has the browser compile the engine's first steps before the user has opened a table.

use std::sync::Arc;

use icesonde_core::selection::{FileKind, FileScope};
use icesonde_core::{MemoryStorage, PathResolution};
use icesonde_protocol::grid::{GridQuery, TableGrid};
use icesonde_protocol::question::{
    EngineRequest, GetHistory, GetSizeReport, GetSnapshotFigures, OpenTable, PinSnapshot, TableRows,
};
use icesonde_table::manifest_decoder::InlineDecoder;

use crate::session::EngineSession;

const LOCATION: &str = "memory://table/metadata/v1.metadata.json";
/// With this many, the code that runs for each snapshot gets hot enough to be optimised.
const SNAPSHOTS: u32 = 1000;

/// Opens a made-up table in memory, and asks what the Overview asks first. Returns the encoded
/// answers, which are of no use but to a test.
pub async fn warm_up_engine() -> Vec<Vec<u8>> {
    let storage = Arc::new(MemoryStorage::default());
    storage.put(LOCATION, metadata());
    let session = EngineSession::new(storage.clone(), Arc::new(InlineDecoder(storage)));

    let scope = FileScope {
        snapshot: Some(SNAPSHOTS.into()),
        ..FileScope::default()
    };
    let requests: [EngineRequest; 6] = [
        OpenTable {
            location: LOCATION.to_owned(),
            paths: PathResolution::default(),
        }
        .into(),
        GetHistory {}.into(),
        PinSnapshot {
            at: None,
            filter: None,
        }
        .into(),
        GetSnapshotFigures {
            scope: scope.clone(),
        }
        .into(),
        GetSizeReport {
            scope,
            kind: FileKind::Data,
        }
        .into(),
        TableRows {
            query: GridQuery::all(TableGrid::Commits),
            offset: 0,
            limit: 1,
        }
        .into(),
    ];
    let mut answers = Vec::new();
    for request in requests {
        answers.push(session.answer(request, &|_| ()).await);
    }
    answers
}

fn metadata() -> String {
    let for_each_snapshot =
        |write: fn(u32) -> String| Vec::from_iter((1..=SNAPSHOTS).map(write)).join(",");
    let snapshots = for_each_snapshot(|id| {
        format!(
            r#"{{"snapshot-id":{id},"parent-snapshot-id":{parent},"sequence-number":{id},
            "timestamp-ms":{id},"schema-id":0,"manifest-list":"memory://table/metadata/{id}.avro",
            "summary":{{"operation":"append","added-data-files":"1","added-records":"1",
            "total-data-files":"{id}","total-records":"{id}","total-files-size":"{id}"}}}}"#,
            parent = id - 1
        )
    });
    let log = for_each_snapshot(|id| format!(r#"{{"snapshot-id":{id},"timestamp-ms":{id}}}"#));
    format!(
        r#"{{"format-version":2,"location":"memory://table","current-schema-id":0,
        "schemas":[{{"schema-id":0,"fields":[{{"id":1,"name":"day","type":"date"}}]}}],
        "default-spec-id":0,"partition-specs":[{{"spec-id":0,"fields":[
        {{"field-id":1000,"source-id":1,"name":"day","transform":"identity"}}]}}],
        "sort-orders":[{{"order-id":0,"fields":[]}}],"properties":{{"owner":"icesonde"}},
        "current-snapshot-id":{SNAPSHOTS},
        "refs":{{"main":{{"snapshot-id":{SNAPSHOTS},"type":"branch"}}}},
        "snapshots":[{snapshots}],"snapshot-log":[{log}]}}"#
    )
}

#[cfg(test)]
mod tests {
    use icesonde_core::Result;
    use icesonde_protocol::message::decode;

    #[test]
    fn every_question_is_answered_without_a_problem() {
        for answer in futures::executor::block_on(super::warm_up_engine()) {
            assert_eq!(decode::<Result<()>>(&answer), Ok(Ok(())));
        }
    }
}
