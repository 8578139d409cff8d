//! Makes a mutated log or snapshot pass its checksums, following `docs/formats/`.

use std::path::PathBuf;
use std::{env, fs, process};

/// A folder that holds just the file `KIND-0` with these bytes.
pub fn folder_with(kind: &str, bytes: &[u8]) -> PathBuf {
    let dir = env::temp_dir().join(format!("kehai-fuzz-{}", process::id()));
    fs::create_dir_all(&dir).unwrap();
    let file = dir.join(format!("{kind}-{:020}", 0));
    // ext4 flushes a file that is overwritten, but not a new one.
    let _ = fs::remove_file(&file);
    fs::write(file, bytes).unwrap();
    dir
}

pub fn repaired_log(input: &[u8]) -> Vec<u8> {
    let mut file = file_header(b"kehailog");
    for payload in payloads(input, 16) {
        file.extend([*b"\xffsynced\xff", (file.len() as u64).to_le_bytes()].concat());
        push_frame(&mut file, payload);
    }
    file
}

pub fn repaired_snapshot(input: &[u8]) -> Vec<u8> {
    let mut file = file_header(b"kehaisnp");
    for payload in payloads(input, 0).take_while(|payload| !payload.is_empty()) {
        push_frame(&mut file, payload);
    }
    push_frame(&mut file, &[]);
    file
}

/// Trusts nothing in `input` but its frames' lengths.
fn payloads(input: &[u8], seal_bytes: usize) -> impl Iterator<Item = &[u8]> {
    let mut rest = input.get(16..).unwrap_or_default();
    std::iter::from_fn(move || {
        let header = &rest.split_off(..seal_bytes + 12)?[seal_bytes..];
        let length = u32::from_le_bytes(*header.first_chunk()?) as usize;
        rest.split_off(..length.min(rest.len()))
    })
}

fn file_header(magic: &[u8; 8]) -> Vec<u8> {
    let mut header = [&magic[..], &1u32.to_le_bytes()].concat();
    header.extend(crc32fast::hash(&header).to_le_bytes());
    header
}

fn push_frame(file: &mut Vec<u8>, payload: &[u8]) {
    let head = [payload.len() as u32, crc32fast::hash(payload)].map(u32::to_le_bytes).concat();
    let place = [0, file.len() as u64].map(u64::to_le_bytes).concat();
    let checksum = crc32fast::hash(&[&head[..], &place].concat());
    file.extend([&head, &checksum.to_le_bytes()[..], payload].concat());
}
