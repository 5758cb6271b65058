//! The engine worker. The page starts one to hold the open tables, and more of the same binary as
//! helpers, which keep no state and only decode.

use icesonde_protocol::message::{FromWorker, ToWorker, decode, encode};
use icesonde_table::manifest_decoder::decode_manifest;
use icesonde_views::EngineSession;
use icesonde_workers::host::WorkerHost;
use icesonde_workers::port;

fn main() {
    let host = WorkerHost::new(
        |remote| EngineSession::new(remote.clone(), remote),
        |session, id, request| {
            Box::pin(async move {
                let report_progress =
                    |coverage| port::send(&FromWorker::Progress { id, coverage }, &[]);
                session.answer(request, &report_progress).await
            })
        },
    );
    port::listen(move |message, payload| match message {
        ToWorker::Decode { location, task } => {
            let manifest =
                decode(&task).and_then(|task| decode_manifest(&location, &payload, &task));
            port::send(&FromWorker::Decoded, &encode(&manifest));
        }
        other => host.handle(other, payload),
    });
}
