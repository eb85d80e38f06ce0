//! An in-memory stream for a plugin's state.

use std::cell::RefCell;
use std::ffi::c_void;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::slice;

use vst3::Class;
use vst3::Steinberg::*;

#[derive(Default)]
pub struct Stream(pub RefCell<Cursor<Vec<u8>>>);

impl Class for Stream {
    type Interfaces = (IBStream,);
}

unsafe fn write_result<T>(out_ptr: *mut T, result: io::Result<T>) -> tresult {
    let Ok(value) = result else {
        return kResultFalse;
    };
    if !out_ptr.is_null() {
        unsafe { out_ptr.write(value) };
    }
    kResultOk
}

impl IBStreamTrait for Stream {
    unsafe fn read(&self, buffer: *mut c_void, length: int32, count: *mut int32) -> tresult {
        let mut bytes = vec![0; length as usize];
        let result = self.0.borrow_mut().read(&mut bytes);
        unsafe {
            buffer.copy_from(bytes.as_ptr().cast(), bytes.len());
            write_result(count, result.map(|count| count as int32))
        }
    }

    unsafe fn write(&self, buffer: *mut c_void, length: int32, count: *mut int32) -> tresult {
        let bytes = unsafe { slice::from_raw_parts(buffer.cast(), length as usize) };
        let result = self.0.borrow_mut().write(bytes);
        unsafe { write_result(count, result.map(|count| count as int32)) }
    }

    unsafe fn seek(&self, offset: int64, origin: int32, position: *mut int64) -> tresult {
        let target = match origin {
            0 => SeekFrom::Start(offset as u64),
            1 => SeekFrom::Current(offset),
            _ => SeekFrom::End(offset),
        };
        let result = self.0.borrow_mut().seek(target);
        unsafe { write_result(position, result.map(|offset| offset as int64)) }
    }

    unsafe fn tell(&self, position: *mut int64) -> tresult {
        unsafe { write_result(position, Ok(self.0.borrow().position() as int64)) }
    }
}
