//! The call that lists a shard's ids on one site, a page at a time.

use crate::service::Service;
use crate::service::store::{Bookmark, Sampling};
use crate::storage::Damage;
use crate::storage::bytes::{Cursor, push_text};

pub fn answer(service: &Service, request: &[u8]) -> Result<Vec<u8>, Damage> {
    let (mut cursor, catalog) = (Cursor::new(request), service.catalog());
    let site = catalog.site(cursor.text()?);
    let site = site.ok_or_else(|| Damage::new("the site is not configured on this node"))?;
    let from = read_bookmark(&mut cursor)?;
    let sampling = if cursor.is_empty() {
        None
    } else {
        let [converters, others] = [cursor.u64()?, cursor.u64()?].map(f64::from_bits);
        Some(Sampling { converters, others })
    };
    let page = service.store.page(&site.reader, sampling, from);
    let (ids, next) =
        page.ok_or_else(|| Damage::new("this node has restarted since the last page"))?;
    let mut reply = Vec::new();
    write_bookmark(&mut reply, next);
    ids.iter().for_each(|id| push_text(&mut reply, id));
    Ok(reply)
}

pub fn write_request(site: &str, sampling: Option<Sampling>, from: Option<Bookmark>) -> Vec<u8> {
    let mut bytes = Vec::new();
    push_text(&mut bytes, site);
    write_bookmark(&mut bytes, from);
    let shares = sampling.into_iter().flat_map(|it| [it.converters, it.others]);
    bytes.extend(shares.flat_map(f64::to_le_bytes));
    bytes
}

pub fn read_page(reply: &[u8]) -> Result<(Vec<String>, Option<Bookmark>), Damage> {
    let (mut cursor, mut ids) = (Cursor::new(reply), Vec::new());
    let next = read_bookmark(&mut cursor)?;
    while !cursor.is_empty() {
        ids.push(cursor.text()?.to_owned());
    }
    Ok((ids, next))
}

/// No page but the first starts at the store's stripe 0, so that stands for none.
fn write_bookmark(bytes: &mut Vec<u8>, bookmark: Option<Bookmark>) {
    let Bookmark { seed, stripe } = bookmark.unwrap_or(Bookmark { seed: 0, stripe: 0 });
    bytes.extend(seed.to_le_bytes());
    bytes.extend(stripe.to_le_bytes());
}

fn read_bookmark(cursor: &mut Cursor<'_>) -> Result<Option<Bookmark>, Damage> {
    let bookmark = Bookmark { seed: cursor.u64()?, stripe: cursor.u32()? };
    Ok(Some(bookmark).filter(|it| it.stripe > 0))
}
