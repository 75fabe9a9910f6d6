/* The executor aborts on a panic, and is stripped, so it has no use for unwinding. Rust's standard library comes
   compiled with the tables for it, and only the linker can leave them out. */
SECTIONS { /DISCARD/ : { *(.eh_frame) *(.gcc_except_table*) } } INSERT AFTER .text;

/* These would bring in the unwinder. src/bin/swc-boot.rs stands in for the one that a panic calls. */
_Unwind_GetDataRelBase = abort;
_Unwind_GetIP = abort;
_Unwind_GetIPInfo = abort;
_Unwind_GetLanguageSpecificData = abort;
_Unwind_GetRegionStart = abort;
_Unwind_GetTextRelBase = abort;
_Unwind_Resume = abort;
_Unwind_SetGR = abort;
_Unwind_SetIP = abort;
