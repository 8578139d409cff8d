#![no_main]

use kehai::domain::admit::{Arrival, admit};
use kehai::input::json::read_events;
use kehai::storage::batch::{self, Batch};
use kehai_fuzz::store::{CONFIG, NOW};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let _ = read_events(body, |raw| {
        let Ok(raw) = raw else { return };
        for received in [None, Some(NOW)] {
            if let Ok(event) = admit(raw, &CONFIG.sites, Arrival { received, key_site: None }) {
                let mut record = Batch::new(received, 0);
                record.push(&event);
                assert_eq!(batch::decode(&record.into_bytes()), Ok((received, vec![event])));
            }
        }
    });
});
