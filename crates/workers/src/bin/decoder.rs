//! A decoder, which turns one manifest at a time into columns and keeps nothing. The page starts one
//! for each core.

use icesonde_core::Result;
use icesonde_protocol::message::{FromWorker, ToWorker, decode, encode};
use icesonde_spec::manifest::Manifest;
use icesonde_table::manifest_decoder::{ManifestTask, decode_manifest};
use icesonde_workers::port;

/// A small manifest. Decoding it at the start has the browser compile the hot code before the first
/// table is opened. `benches/workloads/warm_up.py` writes it.
const WARM_UP_MANIFEST: &[u8] = include_bytes!("warm-up.avro");
const WARM_UP_ROUNDS: usize = 100;

fn main() {
    port::listen(|message, attachments| {
        if let ToWorker::Decode { location, task } = message {
            let file = attachments.payload();
            let manifest = decode(&task).and_then(|task| decode_manifest(&location, &file, &task));
            let mut pieces = attachments.pieces;
            pieces.insert(0, encode::<Result<Manifest>>(&manifest)[..].into());
            port::send_pieces(&FromWorker::Decoded, &pieces);
        }
    });
    for _ in 0..WARM_UP_ROUNDS {
        let manifest = decode_manifest("", WARM_UP_MANIFEST, &ManifestTask::default());
        std::hint::black_box(encode(&manifest));
    }
}
