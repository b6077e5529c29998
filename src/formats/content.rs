//! The content of a file that is yet to be written. Weights stay on disk until then, however large they are.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use crate::model::WeightFile;

#[derive(Default)]
pub struct Content {
    /// Each with its offset. Whatever lies between them is zeros.
    pieces: Vec<(u64, Piece)>,
    length: u64,
}

enum Piece {
    Held(Vec<u8>),
    Copied { file: WeightFile, offset: u64, length: u64 },
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        let mut content = Self::default();
        content.push(bytes);
        content
    }
}

impl Content {
    pub(super) fn length(&self) -> u64 {
        self.length
    }

    pub(super) fn push(&mut self, bytes: Vec<u8>) {
        self.add(bytes.len() as u64, Piece::Held(bytes));
    }

    pub(super) fn push_copy(&mut self, file: WeightFile, offset: u64, length: u64) {
        self.add(length, Piece::Copied { file, offset, length });
    }

    pub(super) fn push_zeros(&mut self, length: u64) {
        self.length = self.length.saturating_add(length);
    }

    fn add(&mut self, length: u64, piece: Piece) {
        self.pieces.push((self.length, piece));
        self.push_zeros(length);
    }

    /// Fills an empty file. Zeros are left as holes, which most file systems do not store.
    pub fn write_to(&self, out: &mut File) -> io::Result<()> {
        out.set_len(self.length)?;
        for (position, piece) in &self.pieces {
            out.seek(SeekFrom::Start(*position))?;
            match piece {
                Piece::Held(bytes) => out.write_all(bytes)?,
                Piece::Copied { file, offset, length } => copy(file, *offset, *length, out)?,
            }
        }
        Ok(())
    }
}

/// Copies a part of a weights file, which must be as it was.
pub(super) fn copy(file: &WeightFile, offset: u64, length: u64, out: &mut impl Write) -> io::Result<()> {
    let (_, mut source) = WeightFile::open(&file.path)?;
    source.seek(SeekFrom::Start(offset))?;
    if io::copy(&mut source.take(length), out)? == length && file.is_unchanged() {
        Ok(())
    } else {
        Err(io::Error::other(format!("{} has changed since it was opened", file.path.display())))
    }
}
