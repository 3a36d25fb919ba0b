/* Written by tests/lab/hot.py. A function that is missing here only costs time. */
SECTIONS { .text.hot : {
/* task */
*(
.text._RINvNvMs2_NtCs*_5alloc7raw_vecINtB8_11RawVecInnerpE7reserve21do_reserve_and_handleNtNtBa_5alloc6GlobalEBa_* .rodata._RINvNvMs2_NtCs*_5alloc7raw_vecINtB8_11RawVecInnerpE7reserve21do_reserve_and_handleNtNtBa_5alloc6GlobalEBa_*
.text._RINvNvMs2_NtCs*_5alloc7raw_vecINtB8_11RawVecInnerpE7reserve21do_reserve_and_handleNtNtBa_5alloc6GlobalECs*_3std* .rodata._RINvNvMs2_NtCs*_5alloc7raw_vecINtB8_11RawVecInnerpE7reserve21do_reserve_and_handleNtNtBa_5alloc6GlobalECs*_3std*
.text._RNvCs*_7___rustc12___rust_alloc* .rodata._RNvCs*_7___rustc12___rust_alloc*
.text._RNvCs*_7___rustc14___rust_dealloc* .rodata._RNvCs*_7___rustc14___rust_dealloc*
.text._RNvCs*_7___rustc14___rust_realloc* .rodata._RNvCs*_7___rustc14___rust_realloc*
.text._RNvMs0_NtNtNtCs*_3std2os2fd5ownedNtB5_10BorrowedFd18try_clone_to_owned* .rodata._RNvMs0_NtNtNtCs*_3std2os2fd5ownedNtB5_10BorrowedFd18try_clone_to_owned*
.text._RNvMs16_NtCs*_3std4pathNtB6_4Path5__join* .rodata._RNvMs16_NtCs*_3std4pathNtB6_4Path5__join*
.text._RNvMs16_NtCs*_3std4pathNtB6_4Path6is_dir* .rodata._RNvMs16_NtCs*_3std4pathNtB6_4Path6is_dir*
.text._RNvMs16_NtCs*_3std4pathNtB6_4Path6parent* .rodata._RNvMs16_NtCs*_3std4pathNtB6_4Path6parent*
.text._RNvMs2_NtCs*_5alloc7raw_vecNtB5_11RawVecInner10deallocateCs*_5gimli* .rodata._RNvMs2_NtCs*_5alloc7raw_vecNtB5_11RawVecInner10deallocateCs*_5gimli*
.text._RNvMs3_NtNtCs*_4core3ffi5c_strNtB5_4CStr19from_bytes_with_nul* .rodata._RNvMs3_NtNtCs*_4core3ffi5c_strNtB5_4CStr19from_bytes_with_nul*
.text._RNvMs4_NtCs*_5alloc7raw_vecNtB5_11RawVecInner11finish_growB7_* .rodata._RNvMs4_NtCs*_5alloc7raw_vecNtB5_11RawVecInner11finish_growB7_*
.text._RNvMs4_NtCs*_5alloc7raw_vecNtB5_11RawVecInner11finish_growCs*_3std* .rodata._RNvMs4_NtCs*_5alloc7raw_vecNtB5_11RawVecInner11finish_growCs*_3std*
.text._RNvMs8_NtCs*_3std4pathNtB5_10Components25parse_next_component_back* .rodata._RNvMs8_NtCs*_3std4pathNtB5_10Components25parse_next_component_back*
.text._RNvMs8_NtCs*_3std4pathNtB5_10Components7as_path* .rodata._RNvMs8_NtCs*_3std4pathNtB5_10Components7as_path*
.text._RNvMs_NtNtCs*_5alloc3ffi5c_strNtB4_7CString19__from_vec_unchecked* .rodata._RNvMs_NtNtCs*_5alloc3ffi5c_strNtB4_7CString19__from_vec_unchecked*
.text._RNvMsa_NtCs*_4core3fmtNtB5_9Formatter3pad* .rodata._RNvMsa_NtCs*_4core3fmtNtB5_9Formatter3pad*
.text._RNvMsa_NtNtNtCs*_4core3fmt3num3impm4__fmt* .rodata._RNvMsa_NtNtNtCs*_4core3fmt3num3impm4__fmt*
.text._RNvMsi_NtNtNtCs*_3std3sys2fs4unixNtB5_4File6open_c* .rodata._RNvMsi_NtNtNtCs*_3std3sys2fs4unixNtB5_4File6open_c*
.text._RNvMsl_NtCs*_3std2fsNtB5_11OpenOptions5__open* .rodata._RNvMsl_NtCs*_3std2fsNtB5_11OpenOptions5__open*
.text._RNvNtCs*_4core3fmt5write* .rodata._RNvNtCs*_4core3fmt5write*
.text._RNvNtNtCs*_3std3sys2fs8metadata* .rodata._RNvNtNtCs*_3std3sys2fs8metadata*
.text._RNvNtNtCs*_4core5slice6memchr14memchr_aligned* .rodata._RNvNtNtCs*_4core5slice6memchr14memchr_aligned*
.text._RNvNtNtNtCs*_3std3sys2fs4unix9try_statx* .rodata._RNvNtNtNtCs*_3std3sys2fs4unix9try_statx*
.text._RNvNvNtCs*_5alloc3fmt6format12format_inner* .rodata._RNvNvNtCs*_5alloc3fmt6format12format_inner*
.text._RNvXs1_NtCs*_5alloc7raw_vecINtB5_6RawVechENtNtNtCs*_4core3ops4drop4Drop4dropCs*_5gimli* .rodata._RNvXs1_NtCs*_5alloc7raw_vecINtB5_6RawVechENtNtNtCs*_4core3ops4drop4Drop4dropCs*_5gimli*
.text._RNvXs4_NtCs*_3std3envNtB5_10SplitPathsNtNtNtNtCs*_4core4iter6traits8iterator8Iterator4next* .rodata._RNvXs4_NtCs*_3std3envNtB5_10SplitPathsNtNtNtNtCs*_4core4iter6traits8iterator8Iterator4next*
.text._RNvXsZ_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core3fmt5Write9write_str* .rodata._RNvXsZ_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core3fmt5Write9write_str*
.text._RNvXsb_NtCs*_3std2fsNtB5_4FileNtNtB7_2io5Write5write* .rodata._RNvXsb_NtCs*_3std2fsNtB5_4FileNtNtB7_2io5Write5write*
.text._RNvXsj_NtCs*_3std4pathNtB5_10ComponentsNtNtNtNtCs*_4core4iter6traits12double_ended19DoubleEndedIterator9next_back* .rodata._RNvXsj_NtCs*_3std4pathNtB5_10ComponentsNtNtNtNtCs*_4core4iter6traits12double_ended19DoubleEndedIterator9next_back*
.text._RNvXsq_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core3fmt7Display3fmt* .rodata._RNvXsq_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core3fmt7Display3fmt*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h5e69f121083402d8E* .rodata._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h5e69f121083402d8E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h891a2b69ef951675E* .rodata._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h891a2b69ef951675E*
.text._ZN3nix3sys4stat5umask17h* .rodata._ZN3nix3sys4stat5umask17h*
.text._ZN3nix3sys6signal6SigSet15thread_set_mask17h* .rodata._ZN3nix3sys6signal6SigSet15thread_set_mask17h*
.text._ZN3nix3sys8resource9getrlimit17h* .rodata._ZN3nix3sys8resource9getrlimit17h*
.text._ZN3std2io5Write9write_all*17hcb2962a646a3f5e1E* .rodata._ZN3std2io5Write9write_all*17hcb2962a646a3f5e1E*
.text._ZN3std5panic12catch_unwind*17h640a50059a3f8fa1E* .rodata._ZN3std5panic12catch_unwind*17h640a50059a3f8fa1E*
.text._ZN3std5panic12catch_unwind*17h905eaadb924c0ecfE* .rodata._ZN3std5panic12catch_unwind*17h905eaadb924c0ecfE*
.text._ZN4core5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$16sort_unstable_by28_$u7b$$u7b$closure$u7d$$u7d$17h* .rodata._ZN4core5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$16sort_unstable_by28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4core5slice4sort6shared5pivot11median3_rec*17hbebfcccee35778d9E* .rodata._ZN4core5slice4sort6shared5pivot11median3_rec*17hbebfcccee35778d9E*
.text._ZN4core5slice4sort6shared9smallsort25insertion_*17h0e2fdbb0d4f84b23E* .rodata._ZN4core5slice4sort6shared9smallsort25insertion_*17h0e2fdbb0d4f84b23E*
.text._ZN4core5slice4sort8unstable7ipnsort*17h5b76a5099dc4dd3cE* .rodata._ZN4core5slice4sort8unstable7ipnsort*17h5b76a5099dc4dd3cE*
.text._ZN4core5slice4sort8unstable9quicksort9quicksort*17hf0343bda89fe94cbE* .rodata._ZN4core5slice4sort8unstable9quicksort9quicksort*17hf0343bda89fe94cbE*
.text._ZN4core6result19Result$LT$T$C$E$GT$9unwrap_or17h* .rodata._ZN4core6result19Result$LT$T$C$E$GT$9unwrap_or17h*
.text._ZN5alloc3ffi5c_str7CString3new17h* .rodata._ZN5alloc3ffi5c_str7CString3new17h*
.text._ZN5proto11environment11Environment3get17h* .rodata._ZN5proto11environment11Environment3get17h*
.text._ZN5proto11environment11Environment3set17h* .rodata._ZN5proto11environment11Environment3set17h*
.text._ZN5proto11environment11Environment4push17h* .rodata._ZN5proto11environment11Environment4push17h*
.text._ZN5proto11environment11Environment8in_force17h* .rodata._ZN5proto11environment11Environment8in_force17h*
.text._ZN6slurmd10supervisor11environment3set17h* .rodata._ZN6slurmd10supervisor11environment3set17h*
.text._ZN6slurmd10supervisor4task14enter_work_dir17h* .rodata._ZN6slurmd10supervisor4task14enter_work_dir17h*
.text._ZN6slurmd10supervisor4task3run17h* .rodata._ZN6slurmd10supervisor4task3run17h*
.text._ZN6slurmd10supervisor4task8redirect17h* .rodata._ZN6slurmd10supervisor4task8redirect17h*
.text._ZN6slurmd10supervisor5child13close_all_but17h* .rodata._ZN6slurmd10supervisor5child13close_all_but17h*
.text._ZN6slurmd10supervisor5child36_$LT$impl$u20$slurmd..plan..User$GT$6assume17h* .rodata._ZN6slurmd10supervisor5child36_$LT$impl$u20$slurmd..plan..User$GT$6assume17h*
.text._ZN6slurmd10supervisor5files11open_output17h* .rodata._ZN6slurmd10supervisor5files11open_output17h*
.text._ZN6slurmd7confine5entry5Entry5enter17h* .rodata._ZN6slurmd7confine5entry5Entry5enter17h*
)
/* sbatch */
*(
.text._RINvMNtCs*_4core3stre18trim_start_matchesReECs*_14rustc_demangle* .rodata._RINvMNtCs*_4core3stre18trim_start_matchesReECs*_14rustc_demangle*
.text._RINvMNtNtCs*_3std4sync9once_lockINtB3_8OnceLockINtNtB5_14reentrant_lock13ReentrantLockINtNtCs*_4core4cell7RefCellINtNtNtNtB7_2io8buffered10linewriter10LineWriterNtNtB2e_5stdio9StdoutRawEEEE10initializeNCINvB2_11get_or_initNCNvB2V_6stdout0E0zEB7_* .rodata._RINvMNtNtCs*_3std4sync9once_lockINtB3_8OnceLockINtNtB5_14reentrant_lock13ReentrantLockINtNtCs*_4core4cell7RefCellINtNtNtNtB7_2io8buffered10linewriter10LineWriterNtNtB2e_5stdio9StdoutRawEEEE10initializeNCINvB2_11get_or_initNCNvB2V_6stdout0E0zEB7_*
.text._RINvNvMs2_NtCs*_5alloc7raw_vecINtB8_11RawVecInnerpE7reserve21do_reserve_and_handleNtNtBa_5alloc6GlobalECs*_9addr2line* .rodata._RINvNvMs2_NtCs*_5alloc7raw_vecINtB8_11RawVecInnerpE7reserve21do_reserve_and_handleNtNtBa_5alloc6GlobalECs*_9addr2line*
.text._RNCINvMs0_NtNtCs*_3std4sync4onceNtB8_4Once15call_once_forceNCINvMNtBa_9once_lockINtB1b_8OnceLockINtNtBa_14reentrant_lock13ReentrantLockINtNtCs*_4core4cell7RefCellINtNtNtNtBc_2io8buffered10linewriter10LineWriterNtNtB31_5stdio9StdoutRawEEEE10initializeNCINvB1a_11get_or_initNCNvB3I_6stdout0E0zE0E0Bc_* .rodata._RNCINvMs0_NtNtCs*_3std4sync4onceNtB8_4Once15call_once_forceNCINvMNtBa_9once_lockINtB1b_8OnceLockINtNtBa_14reentrant_lock13ReentrantLockINtNtCs*_4core4cell7RefCellINtNtNtNtBc_2io8buffered10linewriter10LineWriterNtNtB31_5stdio9StdoutRawEEEE10initializeNCINvB1a_11get_or_initNCNvB3I_6stdout0E0zE0E0Bc_*
.text._RNCNvNtNtNtCs*_3std3sys3env4unix6getenv0B9_* .rodata._RNCNvNtNtNtCs*_3std3sys3env4unix6getenv0B9_*
.text._RNvMNtCs*_5alloc6stringNtB2_6String15from_utf8_lossy* .rodata._RNvMNtCs*_5alloc6stringNtB2_6String15from_utf8_lossy*
.text._RNvMNtCs*_5alloc6stringNtB2_6String9from_utf8* .rodata._RNvMNtCs*_5alloc6stringNtB2_6String9from_utf8*
.text._RNvMNtNtNtNtCs*_3std3sys3pal4unix4timeNtB2_8Timespec12sub_timespec* .rodata._RNvMNtNtNtNtCs*_3std3sys3pal4unix4timeNtB2_8Timespec12sub_timespec*
.text._RNvMNtNtNtNtCs*_3std3sys3pal4unix4timeNtB2_8Timespec3now* .rodata._RNvMNtNtNtNtCs*_3std3sys3pal4unix4timeNtB2_8Timespec3now*
.text._RNvMs0_NtNtNtNtCs*_3std3sys4sync4once5futexNtB5_4Once4call* .rodata._RNvMs0_NtNtNtNtCs*_3std3sys4sync4once5futexNtB5_4Once4call*
.text._RNvMs16_NtCs*_3std4pathNtB6_4Path11to_path_buf* .rodata._RNvMs16_NtCs*_3std4pathNtB6_4Path11to_path_buf*
.text._RNvMs16_NtCs*_3std4pathNtB6_4Path13__strip_prefix* .rodata._RNvMs16_NtCs*_3std4pathNtB6_4Path13__strip_prefix*
.text._RNvMs16_NtCs*_3std4pathNtB6_4Path9file_name* .rodata._RNvMs16_NtCs*_3std4pathNtB6_4Path9file_name*
.text._RNvMs2_NtCs*_3std2fsNtB5_4File8metadata* .rodata._RNvMs2_NtCs*_3std2fsNtB5_4File8metadata*
.text._RNvMs3_NtCs*_5alloc3stre12to_lowercase* .rodata._RNvMs3_NtCs*_5alloc3stre12to_lowercase*
.text._RNvMs3_NtCs*_5alloc7raw_vecINtB5_6RawVecINtNtB7_3vec3VechEE8grow_oneCs*_3std* .rodata._RNvMs3_NtCs*_5alloc7raw_vecINtB5_6RawVecINtNtB7_3vec3VechEE8grow_oneCs*_3std*
.text._RNvMs3_NtCs*_5alloc7raw_vecINtB5_6RawVecINtNtNtCs*_5gimli4read4unit14AttributeValueINtNtBR_12endian_slice11EndianSliceNtNtBT_9endianity12LittleEndianEjEE8grow_oneCs*_3std* .rodata._RNvMs3_NtCs*_5alloc7raw_vecINtB5_6RawVecINtNtNtCs*_5gimli4read4unit14AttributeValueINtNtBR_12endian_slice11EndianSliceNtNtBT_9endianity12LittleEndianEjEE8grow_oneCs*_3std*
.text._RNvMs3_NtCs*_5alloc7raw_vecINtB5_6RawVechE8grow_oneB7_* .rodata._RNvMs3_NtCs*_5alloc7raw_vecINtB5_6RawVechE8grow_oneB7_*
.text._RNvMs4_NtCs*_5alloc7raw_vecNtB5_11RawVecInner11finish_growCs*_5gimli* .rodata._RNvMs4_NtCs*_5alloc7raw_vecNtB5_11RawVecInner11finish_growCs*_5gimli*
.text._RNvMs4_NtCs*_5alloc7raw_vecNtB5_11RawVecInner14grow_amortizedCs*_5gimli* .rodata._RNvMs4_NtCs*_5alloc7raw_vecNtB5_11RawVecInner14grow_amortizedCs*_5gimli*
.text._RNvMs_NtNtNtCs*_3std2io8buffered9bufwriterINtB4_9BufWriterNtNtB8_5stdio9StdoutRawE9flush_bufBa_* .rodata._RNvMs_NtNtNtCs*_3std2io8buffered9bufwriterINtB4_9BufWriterNtNtB8_5stdio9StdoutRawE9flush_bufBa_*
.text._RNvMsa_NtCs*_4core3fmtNtB5_9Formatter12pad_integral* .rodata._RNvMsa_NtCs*_4core3fmtNtB5_9Formatter12pad_integral*
.text._RNvMsa_NtNtCs*_3std2io5stdioNtB5_6Stdout4lock* .rodata._RNvMsa_NtNtCs*_3std2io5stdioNtB5_6Stdout4lock*
.text._RNvMsr_NtCs*_3std4pathNtB5_7PathBuf5__push* .rodata._RNvMsr_NtCs*_3std4pathNtB5_7PathBuf5__push*
.text._RNvMsu_NtNtCs*_4core3str7patternNtB5_11StrSearcher3new* .rodata._RNvMsu_NtNtCs*_4core3str7patternNtB5_11StrSearcher3new*
.text._RNvNtCs*_3std3env11current_dir* .rodata._RNvNtCs*_3std3env11current_dir*
.text._RNvNtCs*_3std3env7__var_os* .rodata._RNvNtCs*_3std3env7__var_os*
.text._RNvNtCs*_3std3env7args_os* .rodata._RNvNtCs*_3std3env7args_os*
.text._RNvNtCs*_5alloc3fmt6format* .rodata._RNvNtCs*_5alloc3fmt6format*
.text._RNvNtCs*_5alloc4sync32arcinner_layout_for_value_layout* .rodata._RNvNtCs*_5alloc4sync32arcinner_layout_for_value_layout*
.text._RNvNtNtCs*_4core3str8converts9from_utf8* .rodata._RNvNtNtCs*_4core3str8converts9from_utf8*
.text._RNvNtNtCs*_4core5slice6memchr7memrchr* .rodata._RNvNtNtCs*_4core5slice6memchr7memrchr*
.text._RNvNtNtNtCs*_3std3sys4path4unix8absolute* .rodata._RNvNtNtNtCs*_3std3sys4path4unix8absolute*
.text._RNvNvMsa_NtCs*_4core3fmtNtB7_9Formatter12pad_integral12write_prefix* .rodata._RNvNvMsa_NtCs*_4core3fmtNtB7_9Formatter12pad_integral12write_prefix*
.text._RNvNvNtNtNtNtCs*_3std3sys4args4unix3imp15ARGV_INIT_ARRAY12init_wrapper* .rodata._RNvNvNtNtNtNtCs*_3std3sys4args4unix3imp15ARGV_INIT_ARRAY12init_wrapper*
.text._RNvXs1Y_NtCs*_3std4pathNtB6_9ComponentNtNtCs*_4core3cmp9PartialEq2eq* .rodata._RNvXs1Y_NtCs*_3std4pathNtB6_9ComponentNtNtCs*_4core3cmp9PartialEq2eq*
.text._RNvXs1i_NtCs*_4core3fmtReNtB6_7Display3fmtCs*_14rustc_demangle* .rodata._RNvXs1i_NtCs*_4core3fmtReNtB6_7Display3fmtCs*_14rustc_demangle*
.text._RNvXs2_NtNtCs*_4core3str5lossyNtB5_10Utf8ChunksNtNtNtNtB9_4iter6traits8iterator8Iterator4next* .rodata._RNvXs2_NtNtCs*_4core3str5lossyNtB5_10Utf8ChunksNtNtNtNtB9_4iter6traits8iterator8Iterator4next*
.text._RNvXs4_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core5clone5Clone5clone* .rodata._RNvXs4_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core5clone5Clone5clone*
.text._RNvXs8_NtNtNtCs*_4core3fmt3num3impmNtB9_7Display3fmt* .rodata._RNvXs8_NtNtNtCs*_4core3fmt3num3impmNtB9_7Display3fmt*
.text._RNvXs_NtCs*_3std4timeNtB4_7InstantINtNtNtCs*_4core3ops5arith3AddNtNtBN_4time8DurationE3add* .rodata._RNvXs_NtCs*_3std4timeNtB4_7InstantINtNtNtCs*_4core3ops5arith3AddNtNtBN_4time8DurationE3add*
.text._RNvXs_NtNtCs*_3std2io5stdioNtB4_9StdoutRawNtB6_5Write9write_all* .rodata._RNvXs_NtNtCs*_3std2io5stdioNtB4_9StdoutRawNtB6_5Write9write_all*
.text._RNvXsa_NtCs*_3std2fsNtB5_4FileNtNtB7_2io4Read4read* .rodata._RNvXsa_NtCs*_3std2fsNtB5_4FileNtNtB7_2io4Read4read*
.text._RNvXsa_NtCs*_3std2fsNtB5_4FileNtNtB7_2io4Read8read_buf* .rodata._RNvXsa_NtCs*_3std2fsNtB5_4FileNtNtB7_2io4Read8read_buf*
.text._RNvXse_NtNtCs*_3std2io5stdioNtB5_6StdoutNtB7_5Write5flush* .rodata._RNvXse_NtNtCs*_3std2io5stdioNtB5_6StdoutNtB7_5Write5flush*
.text._RNvXsi_NtCs*_3std4pathNtB5_10ComponentsNtNtNtNtCs*_4core4iter6traits8iterator8Iterator4next* .rodata._RNvXsi_NtCs*_3std4pathNtB5_10ComponentsNtNtNtNtCs*_4core4iter6traits8iterator8Iterator4next*
.text._RNvXsi_NtNtCs*_3std2io5stdioNtB5_10StdoutLockNtB7_5Write5flush* .rodata._RNvXsi_NtNtCs*_3std2io5stdioNtB5_10StdoutLockNtB7_5Write5flush*
.text._RNvXsi_NtNtCs*_3std2io5stdioNtB5_10StdoutLockNtB7_5Write9write_all* .rodata._RNvXsi_NtNtCs*_3std2io5stdioNtB5_10StdoutLockNtB7_5Write9write_all*
.text._RNvXsv_NtNtCs*_4core3str7patternNtB5_11StrSearcherNtB5_8Searcher10next_match* .rodata._RNvXsv_NtNtCs*_4core3str7patternNtB5_11StrSearcherNtB5_8Searcher10next_match*
.text._RNvXsv_NtNtCs*_4core3str7patternNtB5_11StrSearcherNtB5_8Searcher4next* .rodata._RNvXsv_NtNtCs*_4core3str7patternNtB5_11StrSearcherNtB5_8Searcher4next*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h266689b26aa47e97E* .rodata._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h266689b26aa47e97E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hb5027191f87a8f1bE* .rodata._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hb5027191f87a8f1bE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hc6235c63911fc3f7E* .rodata._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hc6235c63911fc3f7E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17heeba30b0df6e03daE* .rodata._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17heeba30b0df6e03daE*
.text._ZN104_$LT$core..iter..adapters..cloned..Cloned$*17h6b8f4e774266caabE* .rodata._ZN104_$LT$core..iter..adapters..cloned..Cloned$*17h6b8f4e774266caabE*
.text._ZN104_$LT$core..iter..adapters..copied..Copied$*17h7c3825249c07b3a2E* .rodata._ZN104_$LT$core..iter..adapters..copied..Copied$*17h7c3825249c07b3a2E*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deseri*17h2ddba9322668874aE* .rodata._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deseri*17h2ddba9322668874aE*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deseri*17h6b5f7907bb2647ebE* .rodata._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deseri*17h6b5f7907bb2647ebE*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deserializer$LT$R$C$C$GT$$u20$as$u20$serde_core..de..Deserializer$GT$15deserialize_u3217h* .rodata._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deserializer$LT$R$C$C$GT$$u20$as$u20$serde_core..de..Deserializer$GT$15deserialize_u3217h*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h8faf50e5d6f4b91fE* .rodata._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h8faf50e5d6f4b91fE*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17hb8d9e2b82814d231E* .rodata._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17hb8d9e2b82814d231E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17hc6df45e08fdc8ab6E* .rodata._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17hc6df45e08fdc8ab6E*
.text._ZN106_$LT$core..iter..adapters..chain..Chain$LT*17h94d760c66d73b0e9E* .rodata._ZN106_$LT$core..iter..adapters..chain..Chain$LT*17h94d760c66d73b0e9E*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h59f676507b7ad81cE* .rodata._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h59f676507b7ad81cE*
.text._ZN132_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$alloc..vec..spec_extend..SpecExtend$LT$$RF$T$C$core..slice..iter..Iter$LT$T$GT$$GT$$GT$11spec_extend17h* .rodata._ZN132_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$alloc..vec..spec_extend..SpecExtend$LT$$RF$T$C$core..slice..iter..Iter$LT$T$GT$$GT$$GT$11spec_extend17h*
.text._ZN155_$LT$proto.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..Response$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h* .rodata._ZN155_$LT$proto.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..Response$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN165_$LT$proto..control.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..control..Reply$GT$..deserialize..__Visitor$u20$as$u20$serde_core..de..Visitor$GT$10visit_enum17h* .rodata._ZN165_$LT$proto..control.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..control..Reply$GT$..deserialize..__Visitor$u20$as$u20$serde_core..de..Visitor$GT$10visit_enum17h*
.text._ZN165_$LT$proto..job.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..job..JobState$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h* .rodata._ZN165_$LT$proto..job.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..job..JobState$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN170_$LT$proto..control.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..control..Event$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h* .rodata._ZN170_$LT$proto..control.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..control..Event$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN170_$LT$proto..control.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..control..Reply$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h* .rodata._ZN170_$LT$proto..control.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..control..Reply$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN3nix3sys6socket6socket17h* .rodata._ZN3nix3sys6socket6socket17h*
.text._ZN3nix4poll4poll17h* .rodata._ZN3nix4poll4poll17h*
.text._ZN3rmp6decode13marker_to_len17h* .rodata._ZN3rmp6decode13marker_to_len17h*
.text._ZN3rmp6encode13write_map_len17h* .rodata._ZN3rmp6encode13write_map_len17h*
.text._ZN3rmp6encode15write_array_len*17hcb27545ae0cdd108E* .rodata._ZN3rmp6encode15write_array_len*17hcb27545ae0cdd108E*
.text._ZN3rmp6encode3bin13write_bin_len*17h944c917c937671a8E* .rodata._ZN3rmp6encode3bin13write_bin_len*17h944c917c937671a8E*
.text._ZN3rmp6encode3str9write_str*17hb4812de390da05efE* .rodata._ZN3rmp6encode3str9write_str*17hb4812de390da05efE*
.text._ZN3rmp6encode4uint10write_uint*17h9717423f6980a625E* .rodata._ZN3rmp6encode4uint10write_uint*17h9717423f6980a625E*
.text._ZN3rmp6marker6Marker5to_u817h* .rodata._ZN3rmp6marker6Marker5to_u817h*
.text._ZN3std2io19default_read_to_end16small_probe_rea*17h3a1d480164a49c65E* .rodata._ZN3std2io19default_read_to_end16small_probe_rea*17h3a1d480164a49c65E*
.text._ZN3std2io4Read11read_to_end17h* .rodata._ZN3std2io4Read11read_to_end17h*
.text._ZN3std3ffi6os_str5OsStr20eq_ignore_ascii_case17h* .rodata._ZN3std3ffi6os_str5OsStr20eq_ignore_ascii_case17h*
.text._ZN3std4sync4once4Once15call_once_force28_$u7b$$u7b$closure$u7d$$u7d$17h* .rodata._ZN3std4sync4once4Once15call_once_force28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN3std4sync9once_lock17OnceLock$LT$T$GT$10initialize17h* .rodata._ZN3std4sync9once_lock17OnceLock$LT$T$GT$10initialize17h*
.text._ZN46_$LT$proto..Request$u20$as$u20$proto..Wire$GT$11encode_into17h* .rodata._ZN46_$LT$proto..Request$u20$as$u20$proto..Wire$GT$11encode_into17h*
.text._ZN47_$LT$proto..Response$u20$as$u20$proto..Wire$GT$6decode17h* .rodata._ZN47_$LT$proto..Response$u20$as$u20$proto..Wire$GT$6decode17h*
.text._ZN4conf4keys4find17h* .rodata._ZN4conf4keys4find17h*
.text._ZN4conf5lexer11split_pairs17h* .rodata._ZN4conf5lexer11split_pairs17h*
.text._ZN4conf5lexer11split_pairs6key_at17h* .rodata._ZN4conf5lexer11split_pairs6key_at17h*
.text._ZN4conf5lexer4Line11starts_with17h* .rodata._ZN4conf5lexer4Line11starts_with17h*
.text._ZN4conf5lexer4Line5pairs17h* .rodata._ZN4conf5lexer4Line5pairs17h*
.text._ZN4conf5lexer6Reader4read17h* .rodata._ZN4conf5lexer6Reader4read17h*
.text._ZN4conf5lexer6Reader4scan17h* .rodata._ZN4conf5lexer6Reader4scan17h*
.text._ZN4conf5lexer6Reader5fetch17h* .rodata._ZN4conf5lexer6Reader5fetch17h*
.text._ZN4conf5units10parse_bool17h* .rodata._ZN4conf5units10parse_bool17h*
.text._ZN4conf5units11parse_count17h* .rodata._ZN4conf5units11parse_count17h*
.text._ZN4conf5units12is_unlimited17h* .rodata._ZN4conf5units12is_unlimited17h*
.text._ZN4conf5units12parse_number17h* .rodata._ZN4conf5units12parse_number17h*
.text._ZN4conf5units12split_suffix17h* .rodata._ZN4conf5units12split_suffix17h*
.text._ZN4conf5units13parse_minutes17h* .rodata._ZN4conf5units13parse_minutes17h*
.text._ZN4conf5units13parse_seconds17h* .rodata._ZN4conf5units13parse_seconds17h*
.text._ZN4conf5units6choose*17hc7afc4e3290535ebE* .rodata._ZN4conf5units6choose*17hc7afc4e3290535ebE*
.text._ZN4conf6client12ClientConfig12sackd_socket17h* .rodata._ZN4conf6client12ClientConfig12sackd_socket17h*
.text._ZN4conf6client12ClientConfig5build17h* .rodata._ZN4conf6client12ClientConfig5build17h*
.text._ZN4conf6client12ClientConfig9load_from17h* .rodata._ZN4conf6client12ClientConfig9load_from17h*
.text._ZN4conf6client12ClientConfig9load_from28_$u7b$$u7b$closure$u7d$$u7d$17h* .rodata._ZN4conf6client12ClientConfig9load_from28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4conf6client17propagated_limits17h* .rodata._ZN4conf6client17propagated_limits17h*
.text._ZN4conf6client3Mpi5parse17h* .rodata._ZN4conf6client3Mpi5parse17h*
.text._ZN4conf6client6locate17h* .rodata._ZN4conf6client6locate17h*
.text._ZN4conf6values5Words5value17h* .rodata._ZN4conf6values5Words5value17h*
.text._ZN4conf6values6Values3all17h* .rodata._ZN4conf6values6Values3all17h*
.text._ZN4conf6values6Values4list17h* .rodata._ZN4conf6values6Values4list17h*
.text._ZN4conf6values6Values4text17h* .rodata._ZN4conf6values6Values4text17h*
.text._ZN4conf6values6Values5parse*17h0bbbd35b22e90f61E* .rodata._ZN4conf6values6Values5parse*17h0bbbd35b22e90f61E*
.text._ZN4conf6values6Values5parse*17h457e8e28ebc29660E* .rodata._ZN4conf6values6Values5parse*17h457e8e28ebc29660E*
.text._ZN4conf6values6Values5parse*17h81103634390eb563E* .rodata._ZN4conf6values6Values5parse*17h81103634390eb563E*
.text._ZN4conf6values6Values5place17h* .rodata._ZN4conf6values6Values5place17h*
.text._ZN4conf6values6Values6insert17h* .rodata._ZN4conf6values6Values6insert17h*
.text._ZN4conf6values6Values6number17h* .rodata._ZN4conf6values6Values6number17h*
.text._ZN4conf6values6Values8optional17h* .rodata._ZN4conf6values6Values8optional17h*
.text._ZN4conf6values6plugin17h* .rodata._ZN4conf6values6plugin17h*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h3031effc43d4c1aaE* .rodata._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h3031effc43d4c1aaE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h3c001876de817edfE* .rodata._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h3c001876de817edfE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h40b2b286010e9068E* .rodata._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h40b2b286010e9068E*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h444e19be71edf605E* .rodata._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h444e19be71edf605E*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h7e9664ea21d36371E* .rodata._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h7e9664ea21d36371E*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h8ebc54a42e98c4b0E* .rodata._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h8ebc54a42e98c4b0E*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17hab00e02f0b2039a9E* .rodata._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17hab00e02f0b2039a9E*
.text._ZN4core3ptr104drop_in_place$LT$alloc..vec..Vec$LT$$LP$alloc..string..String$C$$RF$serde_json..value..Value$RP$$GT$$GT$17h* .rodata._ZN4core3ptr104drop_in_place$LT$alloc..vec..Vec$LT$$LP$alloc..string..String$C$$RF$serde_json..value..Value$RP$$GT$$GT$17h*
.text._ZN4core3ptr182drop_in_place$LT$core..option..Option$LT$core..iter..adapters..flatten..Flatten$LT$core..iter..adapters..flatten..Flatten$LT$core..result..IntoIter$LT$glob..Paths$GT$$GT$$GT$$GT$$GT$17h* .rodata._ZN4core3ptr182drop_in_place$LT$core..option..Option$LT$core..iter..adapters..flatten..Flatten$LT$core..iter..adapters..flatten..Flatten$LT$core..result..IntoIter$LT$glob..Paths$GT$$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr34drop_in_place$LT$lexopt..State$GT$17h* .rodata._ZN4core3ptr34drop_in_place$LT$lexopt..State$GT$17h*
.text._ZN4core3ptr351drop_in_place$LT$core..option..Option$LT$core..iter..adapters..flatten..FlatMap$LT$core..iter..sources..once..Once$LT$$LP$$RP$$GT$$C$core..iter..adapters..flatten..Flatten$LT$core..iter..adapters..flatten..Flatten$LT$core..result..IntoIter$LT$glob..Paths$GT$$GT$$GT$$C$conf..client..ClientConfig..local_sockets..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h* .rodata._ZN4core3ptr351drop_in_place$LT$core..option..Option$LT$core..iter..adapters..flatten..FlatMap$LT$core..iter..sources..once..Once$LT$$LP$$RP$$GT$$C$core..iter..adapters..flatten..Flatten$LT$core..iter..adapters..flatten..Flatten$LT$core..result..IntoIter$LT$glob..Paths$GT$$GT$$GT$$C$conf..client..ClientConfig..local_sockets..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr35drop_in_place$LT$lexopt..Parser$GT$17h* .rodata._ZN4core3ptr35drop_in_place$LT$lexopt..Parser$GT$17h*
.text._ZN4core3ptr35drop_in_place$LT$proto..Request$GT$17h* .rodata._ZN4core3ptr35drop_in_place$LT$proto..Request$GT$17h*
.text._ZN4core3ptr40drop_in_place$LT$conf..lexer..Reader$GT$17h* .rodata._ZN4core3ptr40drop_in_place$LT$conf..lexer..Reader$GT$17h*
.text._ZN4core3ptr40drop_in_place$LT$conf..values..Words$GT$17h* .rodata._ZN4core3ptr40drop_in_place$LT$conf..values..Words$GT$17h*
.text._ZN4core3ptr41drop_in_place$LT$conf..values..Values$GT$17h* .rodata._ZN4core3ptr41drop_in_place$LT$conf..values..Values$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$proto..control..Event$GT$17h* .rodata._ZN4core3ptr42drop_in_place$LT$proto..control..Event$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$proto..job..Submitted$GT$17h* .rodata._ZN4core3ptr42drop_in_place$LT$proto..job..Submitted$GT$17h*
.text._ZN4core3ptr431drop_in_place$LT$core..iter..adapters..chain..Chain$LT$core..array..iter..IntoIter$LT$std..path..PathBuf$C$2_usize$GT$$C$core..iter..adapters..flatten..FlatMap$LT$core..iter..sources..once..Once$LT$$LP$$RP$$GT$$C$core..iter..adapters..flatten..Flatten$LT$core..iter..adapters..flatten..Flatten$LT$core..result..IntoIter$LT$glob..Paths$GT$$GT$$GT$$C$conf..client..ClientConfig..local_sockets..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h* .rodata._ZN4core3ptr431drop_in_place$LT$core..iter..adapters..chain..Chain$LT$core..array..iter..IntoIter$LT$std..path..PathBuf$C$2_usize$GT$$C$core..iter..adapters..flatten..FlatMap$LT$core..iter..sources..once..Once$LT$$LP$$RP$$GT$$C$core..iter..adapters..flatten..Flatten$LT$core..iter..adapters..flatten..Flatten$LT$core..result..IntoIter$LT$glob..Paths$GT$$GT$$GT$$C$conf..client..ClientConfig..local_sockets..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr43drop_in_place$LT$proto..job..JobOp*17h5f72f954f5557eb2E* .rodata._ZN4core3ptr43drop_in_place$LT$proto..job..JobOp*17h5f72f954f5557eb2E*
.text._ZN4core3ptr43drop_in_place$LT$proto..job..JobOp*17hdb6e82c04933cfbaE* .rodata._ZN4core3ptr43drop_in_place$LT$proto..job..JobOp*17hdb6e82c04933cfbaE*
.text._ZN4core3ptr43drop_in_place$LT$trestle..options..Args$GT$17h* .rodata._ZN4core3ptr43drop_in_place$LT$trestle..options..Args$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$proto..control..R*17h85411adbf63676b9E* .rodata._ZN4core3ptr44drop_in_place$LT$proto..control..R*17h85411adbf63676b9E*
.text._ZN4core3ptr44drop_in_place$LT$proto..transport..Error$GT$17h* .rodata._ZN4core3ptr44drop_in_place$LT$proto..transport..Error$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$trestle..client..*17hf04e2de69eec8008E* .rodata._ZN4core3ptr44drop_in_place$LT$trestle..client..*17hf04e2de69eec8008E*
.text._ZN4core3ptr48drop_in_place$LT$proto..resources.*17h0d0f96c22b70bce4E* .rodata._ZN4core3ptr48drop_in_place$LT$proto..resources.*17h0d0f96c22b70bce4E*
.text._ZN4core3ptr48drop_in_place$LT$proto..resources.*17h5987e485e8300bb8E* .rodata._ZN4core3ptr48drop_in_place$LT$proto..resources.*17h5987e485e8300bb8E*
.text._ZN4core3ptr49drop_in_place$LT$trestle..submit..watch..News$GT$17h* .rodata._ZN4core3ptr49drop_in_place$LT$trestle..submit..watch..News$GT$17h*
.text._ZN4core3ptr50drop_in_place$LT$trestle..submit..watch..Watch$GT$17h* .rodata._ZN4core3ptr50drop_in_place$LT$trestle..submit..watch..Watch$GT$17h*
.text._ZN4core3ptr52drop_in_place$LT$$u5b$proto..control..Event$u5d$$GT$17h* .rodata._ZN4core3ptr52drop_in_place$LT$$u5b$proto..control..Event$u5d$$GT$17h*
.text._ZN4core3ptr52drop_in_place$LT$trestle..submit..chosen..Choice$GT$17h* .rodata._ZN4core3ptr52drop_in_place$LT$trestle..submit..chosen..Choice$GT$17h*
.text._ZN4core3ptr52drop_in_place$LT$trestle..submit..chosen..Chosen$GT$17h* .rodata._ZN4core3ptr52drop_in_place$LT$trestle..submit..chosen..Chosen$GT$17h*
.text._ZN4core3ptr53drop_in_place$LT$$u5b$proto..job..Submission$u5d$$GT$17h* .rodata._ZN4core3ptr53drop_in_place$LT$$u5b$proto..job..Submission$u5d$$GT$17h*
.text._ZN4core3ptr53drop_in_place$LT$proto..transport.*17hb39fe3320fe1f19bE* .rodata._ZN4core3ptr53drop_in_place$LT$proto..transport.*17hb39fe3320fe1f19bE*
.text._ZN4core3ptr53drop_in_place$LT$proto..transport.*17hbca0fa0b7f431d11E* .rodata._ZN4core3ptr53drop_in_place$LT$proto..transport.*17hbca0fa0b7f431d11E*
.text._ZN4core3ptr55drop_in_place$LT$proto..transport..frames..Incoming$GT$17h* .rodata._ZN4core3ptr55drop_in_place$LT$proto..transport..frames..Incoming$GT$17h*
.text._ZN4core3ptr56drop_in_place$LT$trestle..submit..script..Directives$GT$17h* .rodata._ZN4core3ptr56drop_in_place$LT$trestle..submit..script..Directives$GT$17h*
.text._ZN4core3ptr61drop_in_place$LT$alloc..vec..Vec$LT$conf..error..Note$GT$$GT$17h* .rodata._ZN4core3ptr61drop_in_place$LT$alloc..vec..Vec$LT$conf..error..Note$GT$$GT$17h*
.text._ZN4core3ptr61drop_in_place$LT$alloc..vec..Vec$LT$proto..ids..Bytes$GT$$GT$17h* .rodata._ZN4core3ptr61drop_in_place$LT$alloc..vec..Vec$LT$proto..ids..Bytes$GT$$GT$17h*
.text._ZN4core3ptr62drop_in_place$LT$alloc..vec..Vec$LT$std..path..PathBuf$GT$$GT$17h* .rodata._ZN4core3ptr62drop_in_place$LT$alloc..vec..Vec$LT$std..path..PathBuf$GT$$GT$17h*
.text._ZN4core3ptr65drop_in_place$LT$alloc..vec..Vec$LT$proto..job..Component$GT$$GT$17h* .rodata._ZN4core3ptr65drop_in_place$LT$alloc..vec..Vec$LT$proto..job..Component$GT$$GT$17h*
.text._ZN4core3ptr66drop_in_place$LT$alloc..vec..Vec$LT$trestle..options..Args$GT$$GT$17h* .rodata._ZN4core3ptr66drop_in_place$LT$alloc..vec..Vec$LT$trestle..options..Args$GT$$GT$17h*
.text._ZN4core3ptr66drop_in_place$LT$core..option..Option$LT$proto..job..Batch$GT$$GT$17h* .rodata._ZN4core3ptr66drop_in_place$LT$core..option..Option$LT$proto..job..Batch$GT$$GT$17h*
.text._ZN4core3ptr67drop_in_place$LT$alloc..vec..Vec$LT$trestle..options..Given$GT$$GT$17h* .rodata._ZN4core3ptr67drop_in_place$LT$alloc..vec..Vec$LT$trestle..options..Given$GT$$GT$17h*
.text._ZN4core3ptr68drop_in_place$LT$alloc..boxed..Box$LT$proto..job..Submission$GT$$GT$17h* .rodata._ZN4core3ptr68drop_in_place$LT$alloc..boxed..Box$LT$proto..job..Submission$GT$$GT$17h*
.text._ZN4core3ptr68drop_in_place$LT$alloc..vec..Vec$LT$conf..client..Controller$GT$$GT$17h* .rodata._ZN4core3ptr68drop_in_place$LT$alloc..vec..Vec$LT$conf..client..Controller$GT$$GT$17h*
.text._ZN4core3ptr69drop_in_place$LT$alloc..vec..Vec$LT$alloc..vec..Vec$LT$u8$GT$$GT$$GT$17h* .rodata._ZN4core3ptr69drop_in_place$LT$alloc..vec..Vec$LT$alloc..vec..Vec$LT$u8$GT$$GT$$GT$17h*
.text._ZN4core3ptr70drop_in_place$LT$alloc..vec..Vec$LT$std..ffi..os_str..OsString$GT$$GT$17h* .rodata._ZN4core3ptr70drop_in_place$LT$alloc..vec..Vec$LT$std..ffi..os_str..OsString$GT$$GT$17h*
.text._ZN4core3ptr71drop_in_place$LT$$LP$alloc..string..String$C$conf..error..Place$RP$$GT$17h* .rodata._ZN4core3ptr71drop_in_place$LT$$LP$alloc..string..String$C$conf..error..Place$RP$$GT$17h*
.text._ZN4core3ptr73drop_in_place$LT$alloc..vec..Vec$LT$alloc..borrow..Cow$LT$str$GT$$GT$$GT$17h* .rodata._ZN4core3ptr73drop_in_place$LT$alloc..vec..Vec$LT$alloc..borrow..Cow$LT$str$GT$$GT$$GT$17h*
.text._ZN4core3ptr75drop_in_place$LT$alloc..vec..Vec$LT$trestle..submit..chosen..Chosen$GT$$GT$17h* .rodata._ZN4core3ptr75drop_in_place$LT$alloc..vec..Vec$LT$trestle..submit..chosen..Chosen$GT$$GT$17h*
.text._ZN4core3ptr81drop_in_place$LT$$u5b$$LP$alloc..string..String$C$conf..error..Place$RP$$u5d$$GT$17h* .rodata._ZN4core3ptr81drop_in_place$LT$$u5b$$LP$alloc..string..String$C$conf..error..Place$RP$$u5d$$GT$17h*
.text._ZN4core3ptr83drop_in_place$LT$core..option..Option$LT$proto..transport..channel..Channel$GT$$GT$17h* .rodata._ZN4core3ptr83drop_in_place$LT$core..option..Option$LT$proto..transport..channel..Channel$GT$$GT$17h*
.text._ZN4core3ptr89drop_in_place$LT$alloc..collections..vec_deque..VecDeque$LT$proto..control..Event$GT$$GT$17h* .rodata._ZN4core3ptr89drop_in_place$LT$alloc..collections..vec_deque..VecDeque$LT$proto..control..Event$GT$$GT$17h*
.text._ZN4core3str21_$LT$impl$u20$str$GT$12strip_prefix17h* .rodata._ZN4core3str21_$LT$impl$u20$str$GT$12strip_prefix17h*
.text._ZN4core3str21_$LT$impl$u20$str$GT$12strip_suffix17h* .rodata._ZN4core3str21_$LT$impl$u20$str$GT$12strip_suffix17h*
.text._ZN4core3str21_$LT$impl$u20$str$GT$12trim_matche*17h12ce75afed606244E* .rodata._ZN4core3str21_$LT$impl$u20$str$GT$12trim_matche*17h12ce75afed606244E*
.text._ZN4core3str21_$LT$impl$u20$str$GT$12trim_matche*17h23a941b335ccb04cE* .rodata._ZN4core3str21_$LT$impl$u20$str$GT$12trim_matche*17h23a941b335ccb04cE*
.text._ZN4core3str21_$LT$impl$u20$str$GT$16trim_end_matches17h* .rodata._ZN4core3str21_$LT$impl$u20$str$GT$16trim_end_matches17h*
.text._ZN4core3str21_$LT$impl$u20$str$GT$18trim_start_*17h49ca25d499edf644E* .rodata._ZN4core3str21_$LT$impl$u20$str$GT$18trim_start_*17h49ca25d499edf644E*
.text._ZN4core3str21_$LT$impl$u20$str$GT$18trim_start_*17hb54cb1688fb854a8E* .rodata._ZN4core3str21_$LT$impl$u20$str$GT$18trim_start_*17hb54cb1688fb854a8E*
.text._ZN4core3str4iter22SplitInternal$LT$P$GT$4next17h* .rodata._ZN4core3str4iter22SplitInternal$LT$P$GT$4next17h*
.text._ZN4core3str4iter22SplitInternal$LT$P$GT$9next_b*17h11dd4e59da8fafa4E* .rodata._ZN4core3str4iter22SplitInternal$LT$P$GT$9next_b*17h11dd4e59da8fafa4E*
.text._ZN4core3str7pattern14TwoWaySearcher4next17h* .rodata._ZN4core3str7pattern14TwoWaySearcher4next17h*
.text._ZN4core4iter8adapters11try_process*17h8db4e99718eb5998E* .rodata._ZN4core4iter8adapters11try_process*17h8db4e99718eb5998E*
.text._ZN4core4iter8adapters11try_process*17hdc7e873847d7a2d1E* .rodata._ZN4core4iter8adapters11try_process*17hdc7e873847d7a2d1E*
.text._ZN4core5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$8contains17h* .rodata._ZN4core5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$8contains17h*
.text._ZN4core6option15Option$LT$T$GT$3map*17h4ec5f05a48ba945cE* .rodata._ZN4core6option15Option$LT$T$GT$3map*17h4ec5f05a48ba945cE*
.text._ZN4core6option15Option$LT$T$GT$3map*17hd7927474b1a4933cE* .rodata._ZN4core6option15Option$LT$T$GT$3map*17hd7927474b1a4933cE*
.text._ZN4core6option15Option$LT$T$GT$3map*17he2f174b376e9fff9E* .rodata._ZN4core6option15Option$LT$T$GT$3map*17he2f174b376e9fff9E*
.text._ZN4core6result19Result$LT$T$C$E$GT$14unwrap_or_else17h* .rodata._ZN4core6result19Result$LT$T$C$E$GT$14unwrap_or_else17h*
.text._ZN53_$LT$T$u20$as$u20$core..slice..cmp..SliceCo*17h5bde310f76f9f138E* .rodata._ZN53_$LT$T$u20$as$u20$core..slice..cmp..SliceCo*17h5bde310f76f9f138E*
.text._ZN56_$LT$std..io..Take$LT$T$GT$$u20$as$u20$std..io..Read$GT$8read_buf17h* .rodata._ZN56_$LT$std..io..Take$LT$T$GT$$u20$as$u20$std..io..Read$GT$8read_buf17h*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h047ac3b56a821202E* .rodata._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h047ac3b56a821202E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17ha5ff7e91eef255b6E* .rodata._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17ha5ff7e91eef255b6E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h19203a9301411927E* .rodata._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h19203a9301411927E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17hf982bf1ffc6f78dbE* .rodata._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17hf982bf1ffc6f78dbE*
.text._ZN5alloc11collections5btree3set21BTreeSet$LT$T$C$A$GT$6remove17h* .rodata._ZN5alloc11collections5btree3set21BTreeSet$LT$T$C$A$GT$6remove17h*
.text._ZN5alloc11collections5btree4node125NodeRef$LT$a*17h792a05640cad8243E* .rodata._ZN5alloc11collections5btree4node125NodeRef$LT$a*17h792a05640cad8243E*
.text._ZN5alloc11collections5btree4node210Handle$LT$al*17h6c45145b532b9452E* .rodata._ZN5alloc11collections5btree4node210Handle$LT$al*17h6c45145b532b9452E*
.text._ZN5alloc11collections5btree4node214Handle$LT$al*17h97a55c5a118cc862E* .rodata._ZN5alloc11collections5btree4node214Handle$LT$al*17h97a55c5a118cc862E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17hc6e0baeeaecb23e7E* .rodata._ZN5alloc11collections5btree6remove259_$LT$impl$*17hc6e0baeeaecb23e7E*
.text._ZN5alloc3str17join_generic_copy*17h3e43ccf02ee71241E* .rodata._ZN5alloc3str17join_generic_copy*17h3e43ccf02ee71241E*
.text._ZN5alloc3vec12Vec$LT$T$GT$13with_capacity17h* .rodata._ZN5alloc3vec12Vec$LT$T$GT$13with_capacity17h*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$17extend_from_slice17h* .rodata._ZN5alloc3vec16Vec$LT$T$C$A$GT$17extend_from_slice17h*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hba0b3c303536ad54E* .rodata._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hba0b3c303536ad54E*
.text._ZN5alloc4sync22Arc$LT$$u5b$T$u5d$$GT$15copy_from_slice17h* .rodata._ZN5alloc4sync22Arc$LT$$u5b$T$u5d$$GT$15copy_from_slice17h*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h47a8ee66d960bf3eE* .rodata._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h47a8ee66d960bf3eE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h5ed3b10a146582bcE* .rodata._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h5ed3b10a146582bcE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17hca7ee77f9193105dE* .rodata._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17hca7ee77f9193105dE*
.text._ZN5alloc6borrow12Cow$LT$B$GT$10into_owned17h* .rodata._ZN5alloc6borrow12Cow$LT$B$GT$10into_owned17h*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h07cbec98dba765ccE* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h07cbec98dba765ccE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h0e93c412f6faed3bE* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h0e93c412f6faed3bE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h14e418ff57a0db93E* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h14e418ff57a0db93E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h63dee3370deda730E* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h63dee3370deda730E*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17h779192bd0ab74e92E* .rodata._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17h779192bd0ab74e92E*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$7reserve2*17h105361e735a32046E* .rodata._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$7reserve2*17h105361e735a32046E*
.text._ZN5proto11environment11Environment3add17h* .rodata._ZN5proto11environment11Environment3add17h*
.text._ZN5proto11environment11Environment5roomy17h* .rodata._ZN5proto11environment11Environment5roomy17h*
.text._ZN5proto11environment11Environment7entries17h* .rodata._ZN5proto11environment11Environment7entries17h*
.text._ZN5proto11environment11Environment7overlay17h* .rodata._ZN5proto11environment11Environment7overlay17h*
.text._ZN5proto3ids1_74_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$proto..ids..Bytes$GT$9serialize17h* .rodata._ZN5proto3ids1_74_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$proto..ids..Bytes$GT$9serialize17h*
.text._ZN5proto6fields10is_default17h* .rodata._ZN5proto6fields10is_default17h*
.text._ZN5proto6fields9FieldName4find17h* .rodata._ZN5proto6fields9FieldName4find17h*
.text._ZN5proto9transport5local12with_address17h* .rodata._ZN5proto9transport5local12with_address17h*
.text._ZN5proto9transport5local7connect28_$u7b$$u7b$closure$u7d$$u7d$17h* .rodata._ZN5proto9transport5local7connect28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5proto9transport6frames6Buffer4tail17h* .rodata._ZN5proto9transport6frames6Buffer4tail17h*
.text._ZN5proto9transport6frames8Incoming4take17h* .rodata._ZN5proto9transport6frames8Incoming4take17h*
.text._ZN5proto9transport6frames8Incoming8complete17h* .rodata._ZN5proto9transport6frames8Incoming8complete17h*
.text._ZN5proto9transport6frames8Incoming9read_from17h* .rodata._ZN5proto9transport6frames8Incoming9read_from17h*
.text._ZN5proto9transport6frames8Outgoing10push_frame28_$u7b$$u7b$closure$u7d$$u7d$17h* .rodata._ZN5proto9transport6frames8Outgoing10push_frame28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5proto9transport6frames8Outgoing6queued17h* .rodata._ZN5proto9transport6frames8Outgoing6queued17h*
.text._ZN5proto9transport6frames8Outgoing8write_to17h* .rodata._ZN5proto9transport6frames8Outgoing8write_to17h*
.text._ZN5proto9transport6frames8Outgoing9can_write17h* .rodata._ZN5proto9transport6frames8Outgoing9can_write17h*
.text._ZN5proto9transport6frames8Outgoing9push_with17h* .rodata._ZN5proto9transport6frames8Outgoing9push_with17h*
.text._ZN5proto9transport7channel7Channel13receive_frame17h* .rodata._ZN5proto9transport7channel7Channel13receive_frame17h*
.text._ZN5proto9transport7channel7Channel4fill17h* .rodata._ZN5proto9transport7channel7Channel4fill17h*
.text._ZN5proto9transport7channel7Channel4wait17h* .rodata._ZN5proto9transport7channel7Channel4wait17h*
.text._ZN5proto9transport7channel7Channel5drain17h* .rodata._ZN5proto9transport7channel7Channel5drain17h*
.text._ZN5proto9transport7channel7Channel5greet17h* .rodata._ZN5proto9transport7channel7Channel5greet17h*
.text._ZN5proto9transport7channel7Channel8exchange17h* .rodata._ZN5proto9transport7channel7Channel8exchange17h*
.text._ZN61_$LT$$u5b$V$u5d$$u20$as$u20$alloc..slice..C*17hbda3003fa9c4f4c6E* .rodata._ZN61_$LT$$u5b$V$u5d$$u20$as$u20$alloc..slice..C*17hbda3003fa9c4f4c6E*
.text._ZN64_$LT$proto..job..Batch$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h* .rodata._ZN64_$LT$proto..job..Batch$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN64_$LT$proto..job..Exit$u20$as$u20$serde_core..de..Deserialize$GT$11deserialize17h* .rodata._ZN64_$LT$proto..job..Exit$u20$as$u20$serde_core..de..Deserialize$GT$11deserialize17h*
.text._ZN64_$LT$proto..job..Limit$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h* .rodata._ZN64_$LT$proto..job..Limit$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN65_$LT$std..path..PathBuf$u20$as$u20$conf..client..SocketBeside$GT$17with_added_suffix17h* .rodata._ZN65_$LT$std..path..PathBuf$u20$as$u20$conf..client..SocketBeside$GT$17with_added_suffix17h*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h00e4ab33ac8059d2E* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h00e4ab33ac8059d2E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hf9aef842f0c04caeE* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hf9aef842f0c04caeE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hfba17843c2cce02fE* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hfba17843c2cce02fE*
.text._ZN69_$LT$proto..job..JobOptions$u20$as$u20$serd*17h221b0a248bd540b9E* .rodata._ZN69_$LT$proto..job..JobOptions$u20$as$u20$serd*17h221b0a248bd540b9E*
.text._ZN6lexopt6Parser18raw_optional_value17h* .rodata._ZN6lexopt6Parser18raw_optional_value17h*
.text._ZN6lexopt6Parser4next17h* .rodata._ZN6lexopt6Parser4next17h*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h14781385ee2be591E* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h14781385ee2be591E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h321a44a70dba00dbE* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h321a44a70dba00dbE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h3255cbbd0e36f2f2E* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h3255cbbd0e36f2f2E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h42158fe368ccccdbE* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h42158fe368ccccdbE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h8875e38e3e8ebd86E* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h8875e38e3e8ebd86E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h92ea4b7ca3c6155aE* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h92ea4b7ca3c6155aE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hcaad0080cfdad583E* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hcaad0080cfdad583E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hd462435de99f4a6aE* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hd462435de99f4a6aE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17he28bddb9a840f5bdE* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17he28bddb9a840f5bdE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hf3870f8eb9d7c8a5E* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hf3870f8eb9d7c8a5E*
.text._ZN74_$LT$proto..resources..Resources$u20$as$u20*17hfadd524ea40b866dE* .rodata._ZN74_$LT$proto..resources..Resources$u20$as$u20*17hfadd524ea40b866dE*
.text._ZN76_$LT$proto..fields..FieldName$u20$as$u20$se*17h4d6cb96d594d22c1E* .rodata._ZN76_$LT$proto..fields..FieldName$u20$as$u20$se*17h4d6cb96d594d22c1E*
.text._ZN79_$LT$alloc..vec..drain..Drain$LT$T$C$A$GT$$*17h3320824a13688fe3E* .rodata._ZN79_$LT$alloc..vec..drain..Drain$LT$T$C$A$GT$$*17h3320824a13688fe3E*
.text._ZN7trestle4find17h* .rodata._ZN7trestle4find17h*
.text._ZN7trestle5start5begin17h* .rodata._ZN7trestle5start5begin17h*
.text._ZN7trestle6client6Client3new17h* .rodata._ZN7trestle6client6Client3new17h*
.text._ZN7trestle6client6Client4call17h* .rodata._ZN7trestle6client6Client4call17h*
.text._ZN7trestle6client6Client4read17h* .rodata._ZN7trestle6client6Client4read17h*
.text._ZN7trestle6client6Client4send17h* .rodata._ZN7trestle6client6Client4send17h*
.text._ZN7trestle6client6Client7receive17h* .rodata._ZN7trestle6client6Client7receive17h*
.text._ZN7trestle6client6Client9connected17h* .rodata._ZN7trestle6client6Client9connected17h*
.text._ZN7trestle6submit11environment11for_new_job17h* .rodata._ZN7trestle6submit11environment11for_new_job17h*
.text._ZN7trestle6submit11environment13pass_to_steps17h* .rodata._ZN7trestle6submit11environment13pass_to_steps17h*
.text._ZN7trestle6submit11environment3own17h* .rodata._ZN7trestle6submit11environment3own17h*
.text._ZN7trestle6submit11environment6export17h* .rodata._ZN7trestle6submit11environment6export17h*
.text._ZN7trestle6submit11environment6limits17h* .rodata._ZN7trestle6submit11environment6limits17h*
.text._ZN7trestle6submit3het4join17h* .rodata._ZN7trestle6submit3het4join17h*
.text._ZN7trestle6submit3het5share17h* .rodata._ZN7trestle6submit3het5share17h*
.text._ZN7trestle6submit3het5split17h* .rodata._ZN7trestle6submit3het5split17h*
.text._ZN7trestle6submit4jobs7control17h* .rodata._ZN7trestle6submit4jobs7control17h*
.text._ZN7trestle6submit4srun7options28_$u7b$$u7b$closure$u7d$$u7d$17h* .rodata._ZN7trestle6submit4srun7options28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN7trestle6submit5watch5Watch3new17h* .rodata._ZN7trestle6submit5watch5Watch3new17h*
.text._ZN7trestle6submit5watch5Watch4take17h* .rodata._ZN7trestle6submit5watch5Watch4take17h*
.text._ZN7trestle6submit5watch5Watch4wait17h* .rodata._ZN7trestle6submit5watch5Watch4wait17h*
.text._ZN7trestle6submit6chosen6Chosen11gather_from17h* .rodata._ZN7trestle6submit6chosen6Chosen11gather_from17h*
.text._ZN7trestle6submit6chosen6Chosen3get17h* .rodata._ZN7trestle6submit6chosen6Chosen3get17h*
.text._ZN7trestle6submit6chosen6Chosen3has17h* .rodata._ZN7trestle6submit6chosen6Chosen3has17h*
.text._ZN7trestle6submit6chosen6Chosen4read17h* .rodata._ZN7trestle6submit6chosen6Chosen4read17h*
.text._ZN7trestle6submit6chosen6Chosen4text17h* .rodata._ZN7trestle6submit6chosen6Chosen4text17h*
.text._ZN7trestle6submit6chosen6Chosen5bytes17h* .rodata._ZN7trestle6submit6chosen6Chosen5bytes17h*
.text._ZN7trestle6submit6chosen6Chosen5value17h* .rodata._ZN7trestle6submit6chosen6Chosen5value17h*
.text._ZN7trestle6submit6chosen6Chosen6gather17h* .rodata._ZN7trestle6submit6chosen6Chosen6gather17h*
.text._ZN7trestle6submit6chosen6Chosen6number17h* .rodata._ZN7trestle6submit6chosen6Chosen6number17h*
.text._ZN7trestle6submit6chosen6Chosen6settle17h* .rodata._ZN7trestle6submit6chosen6Chosen6settle17h*
.text._ZN7trestle6submit6sbatch12wait_for_end17h* .rodata._ZN7trestle6submit6sbatch12wait_for_end17h*
.text._ZN7trestle6submit6sbatch3run17h* .rodata._ZN7trestle6submit6sbatch3run17h*
.text._ZN7trestle6submit6sbatch4file17h* .rodata._ZN7trestle6submit6sbatch4file17h*
.text._ZN7trestle6submit6sbatch5batch17h* .rodata._ZN7trestle6submit6sbatch5batch17h*
.text._ZN7trestle6submit6script10directives17h* .rodata._ZN7trestle6submit6script10directives17h*
.text._ZN7trestle6submit6script10wrong_dash17h* .rodata._ZN7trestle6submit6script10wrong_dash17h*
.text._ZN7trestle6submit6script5clean17h* .rodata._ZN7trestle6submit6script5clean17h*
.text._ZN7trestle6submit6script5split17h* .rodata._ZN7trestle6submit6script5split17h*
.text._ZN7trestle6submit6values10node_range17h* .rodata._ZN7trestle6submit6values10node_range17h*
.text._ZN7trestle6submit6values10node_range28_$u7b$$u7b$closure$u7d$$u7d$17h* .rodata._ZN7trestle6submit6values10node_range28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN7trestle6submit6values10time_limit17h* .rodata._ZN7trestle6submit6values10time_limit17h*
.text._ZN7trestle6submit7choices6answer17h* .rodata._ZN7trestle6submit7choices6answer17h*
.text._ZN7trestle6submit7request10request_id17h* .rodata._ZN7trestle6submit7request10request_id17h*
.text._ZN7trestle6submit7request11current_dir17h* .rodata._ZN7trestle6submit7request11current_dir17h*
.text._ZN7trestle6submit7request11submit_line17h* .rodata._ZN7trestle6submit7request11submit_line17h*
.text._ZN7trestle6submit7request12read_bounded17h* .rodata._ZN7trestle6submit7request12read_bounded17h*
.text._ZN7trestle6submit7request14check_operands17h* .rodata._ZN7trestle6submit7request14check_operands17h*
.text._ZN7trestle6submit7request14job_options_in17h* .rodata._ZN7trestle6submit7request14job_options_in17h*
.text._ZN7trestle6submit7request15apply_host_file17h* .rodata._ZN7trestle6submit7request15apply_host_file17h*
.text._ZN7trestle6submit7request4hint17h* .rodata._ZN7trestle6submit7request4hint17h*
.text._ZN7trestle6submit7request8work_dir17h* .rodata._ZN7trestle6submit7request8work_dir17h*
.text._ZN7trestle6submit7request9base_name17h* .rodata._ZN7trestle6submit7request9base_name17h*
.text._ZN7trestle6submit7request9read_file17h* .rodata._ZN7trestle6submit7request9read_file17h*
.text._ZN7trestle6submit7request9resources17h* .rodata._ZN7trestle6submit7request9resources17h*
.text._ZN7trestle6submit7signals14wait_for_input17h* .rodata._ZN7trestle6submit7signals14wait_for_input17h*
.text._ZN7trestle6submit7signals8earliest17h* .rodata._ZN7trestle6submit7signals8earliest17h*
.text._ZN7trestle6submit7signals8wait_for17h* .rodata._ZN7trestle6submit7signals8wait_for17h*
.text._ZN7trestle6submit8allocate10submission17h* .rodata._ZN7trestle6submit8allocate10submission17h*
.text._ZN7trestle6submit8allocate6client17h* .rodata._ZN7trestle6submit8allocate6client17h*
.text._ZN7trestle6submit8allocate6submit17h* .rodata._ZN7trestle6submit8allocate6submit17h*
.text._ZN7trestle7command14check_clusters17h* .rodata._ZN7trestle7command14check_clusters17h*
.text._ZN7trestle7command5print17h* .rodata._ZN7trestle7command5print17h*
.text._ZN7trestle7command7Command6invoke17h* .rodata._ZN7trestle7command7Command6invoke17h*
.text._ZN7trestle7options3Opt2is17h* .rodata._ZN7trestle7options3Opt2is17h*
.text._ZN7trestle7options3Opt4name17h* .rodata._ZN7trestle7options3Opt4name17h*
.text._ZN7trestle7options4Args5count17h* .rodata._ZN7trestle7options4Args5count17h*
.text._ZN7trestle7options4Args5value17h* .rodata._ZN7trestle7options4Args5value17h*
.text._ZN7trestle7options5Given4text17h* .rodata._ZN7trestle7options5Given4text17h*
.text._ZN7trestle7options5parse7Grammar5parse17h* .rodata._ZN7trestle7options5parse7Grammar5parse17h*
.text._ZN7trestle7options5parse7Grammar5short17h* .rodata._ZN7trestle7options5parse7Grammar5short17h*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h1435443ea7fb6760E* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h1435443ea7fb6760E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h323eba4c37ea2b52E* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h323eba4c37ea2b52E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h64cb4d53e6c19fa6E* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h64cb4d53e6c19fa6E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h6781ebf5446b7c78E* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h6781ebf5446b7c78E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hf32c122c2c80a1e8E* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hf32c122c2c80a1e8E*
.text._ZN89_$LT$std..path..PathBuf$u20$as$u20$core..iter..traits..collect..FromIterator$LT$P$GT$$GT$9from_iter17h* .rodata._ZN89_$LT$std..path..PathBuf$u20$as$u20$core..iter..traits..collect..FromIterator$LT$P$GT$$GT$9from_iter17h*
.text._ZN90_$LT$core..str..iter..Split$LT$P$GT$$u20$as*17h50dae12c0cdfe25eE* .rodata._ZN90_$LT$core..str..iter..Split$LT$P$GT$$u20$as*17h50dae12c0cdfe25eE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h159b828395eaece0E* .rodata._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h159b828395eaece0E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hbc1a50e777029c7fE* .rodata._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hbc1a50e777029c7fE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hf6aaf38318815fa0E* .rodata._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hf6aaf38318815fa0E*
.text._ZN94_$LT$alloc..collections..vec_deque..VecDequ*17hdd9b3f628e62c240E* .rodata._ZN94_$LT$alloc..collections..vec_deque..VecDequ*17hdd9b3f628e62c240E*
.text._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h67b9311bede457bfE* .rodata._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h67b9311bede457bfE*
.text._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17h08afedb57f624e8fE* .rodata._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17h08afedb57f624e8fE*
.text._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17h366361f435ea4f02E* .rodata._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17h366361f435ea4f02E*
.text._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17hb34d24e47425c01bE* .rodata._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17hb34d24e47425c01bE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h8b06770d6d7d18bdE* .rodata._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h8b06770d6d7d18bdE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hfca588744e45749eE* .rodata._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hfca588744e45749eE*
.text._ZN9getrandom8backends27linux_android_with_fallback4init17h* .rodata._ZN9getrandom8backends27linux_android_with_fallback4init17h*
.text._ZN9getrandom8backends8use_file9util_libc14sys_fill_exact17h* .rodata._ZN9getrandom8backends8use_file9util_libc14sys_fill_exact17h*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h79b0d42411df4e59E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h79b0d42411df4e59E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h807b8cbd222a05b4E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h807b8cbd222a05b4E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h8f9946454d1c2b24E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h8f9946454d1c2b24E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hd8ea6d3ca90be55eE* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hd8ea6d3ca90be55eE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hf1e2998206e29101E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hf1e2998206e29101E*
.text._ZN9rmp_serde6decode7any_num*17h9e693e5764b34310E* .rodata._ZN9rmp_serde6decode7any_num*17h9e693e5764b34310E*
.text.__udivti3 .rodata.__udivti3
.text._start .rodata._start
.text.main .rodata.main
)
/* srun */
*(
.text._RINvMNtNtCs*_3std4sync9once_lockINtB3_8OnceLockINtNtNtB5_6poison5mutex5MutexINtNtNtNtB7_2io8buffered9bufreader9BufReaderNtNtB1t_5stdio8StdinRawEEE10initializeNCINvB2_11get_or_initNCNvB26_5stdin0E0zEB7_* .rodata._RINvMNtNtCs*_3std4sync9once_lockINtB3_8OnceLockINtNtNtB5_6poison5mutex5MutexINtNtNtNtB7_2io8buffered9bufreader9BufReaderNtNtB1t_5stdio8StdinRawEEE10initializeNCINvB2_11get_or_initNCNvB26_5stdin0E0zEB7_*
.text._RNCINvMs0_NtNtCs*_3std4sync4onceNtB8_4Once15call_once_forceNCINvMNtBa_9once_lockINtB1b_8OnceLockINtNtNtBa_6poison5mutex5MutexINtNtNtNtBc_2io8buffered9bufreader9BufReaderNtNtB2g_5stdio8StdinRawEEE10initializeNCINvB1a_11get_or_initNCNvB2T_5stdin0E0zE0E0Bc_* .rodata._RNCINvMs0_NtNtCs*_3std4sync4onceNtB8_4Once15call_once_forceNCINvMNtBa_9once_lockINtB1b_8OnceLockINtNtNtBa_6poison5mutex5MutexINtNtNtNtBc_2io8buffered9bufreader9BufReaderNtNtB2g_5stdio8StdinRawEEE10initializeNCINvB1a_11get_or_initNCNvB2T_5stdin0E0zE0E0Bc_*
.text._RNvCs*_7___rustc19___rust_alloc_zeroed* .rodata._RNvCs*_7___rustc19___rust_alloc_zeroed*
.text._RNvMNtNtCs*_4core3net6parserNtB2_6Parser14read_ipv4_addr* .rodata._RNvMNtNtCs*_4core3net6parserNtB2_6Parser14read_ipv4_addr*
.text._RNvMs3_NtCs*_5alloc7raw_vecINtB5_6RawVecINtNtCs*_9addr2line8function15InlinedFunctionINtNtNtCs*_5gimli4read12endian_slice11EndianSliceNtNtB1M_9endianity12LittleEndianEEE8grow_oneCs*_3std* .rodata._RNvMs3_NtCs*_5alloc7raw_vecINtB5_6RawVecINtNtCs*_9addr2line8function15InlinedFunctionINtNtNtCs*_5gimli4read12endian_slice11EndianSliceNtNtB1M_9endianity12LittleEndianEEE8grow_oneCs*_3std*
.text._RNvNtCs*_3std3env4__var* .rodata._RNvNtCs*_3std3env4__var*
.text._RNvNtCs*_3std3env7vars_os* .rodata._RNvNtCs*_3std3env7vars_os*
.text._RNvXs3_NtNtNtCs*_4core3fmt3num3imptNtB9_7Display3fmt* .rodata._RNvXs3_NtNtNtCs*_4core3fmt3num3imptNtB9_7Display3fmt*
.text._RNvXs4_NtNtCs*_3std3net11socket_addrTRetENtB5_13ToSocketAddrs15to_socket_addrs* .rodata._RNvXs4_NtNtCs*_3std3net11socket_addrTRetENtB5_13ToSocketAddrs15to_socket_addrs*
.text._RNvXsZ_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core3fmt5Write9write_str* .rodata._RNvXsZ_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core3fmt5Write9write_str*
.text._RNvXs_NtNtCs*_4core3str7patternNtB4_12CharSearcherNtB4_8Searcher10next_match* .rodata._RNvXs_NtNtCs*_4core3str7patternNtB4_12CharSearcherNtB4_8Searcher10next_match*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deseri*17h95219d9a3048b66bE* .rodata._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deseri*17h95219d9a3048b66bE*
.text._ZN10serde_core2de11Deserialize20deserialize_in_*17h0cc0e1d959ff0810E* .rodata._ZN10serde_core2de11Deserialize20deserialize_in_*17h0cc0e1d959ff0810E*
.text._ZN10serde_core2de5impls62_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$bool$GT$11deserialize17h* .rodata._ZN10serde_core2de5impls62_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$bool$GT$11deserialize17h*
.text._ZN10serde_core2de5impls79_$LT$impl$u20$serde_co*17hcc5aec93db9a1d10E* .rodata._ZN10serde_core2de5impls79_$LT$impl$u20$serde_co*17hcc5aec93db9a1d10E*
.text._ZN133_$LT$snow..params..patterns..HandshakeTokens$u20$as$u20$core..convert..TryFrom$LT$$RF$snow..params..patterns..HandshakeChoice$GT$$GT$8try_from17h* .rodata._ZN133_$LT$snow..params..patterns..HandshakeTokens$u20$as$u20$core..convert..TryFrom$LT$$RF$snow..params..patterns..HandshakeChoice$GT$$GT$8try_from17h*
.text._ZN137_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$alloc..vec..spec_from_iter..SpecFromIter$LT$T$C$alloc..vec..into_iter..IntoIter$LT$T$GT$$GT$$GT$9from_iter17h* .rodata._ZN137_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$alloc..vec..spec_from_iter..SpecFromIter$LT$T$C$alloc..vec..into_iter..IntoIter$LT$T$GT$$GT$$GT$9from_iter17h*
.text._ZN163_$LT$proto..ids.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..ids..StepId$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h* .rodata._ZN163_$LT$proto..ids.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..ids..StepId$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN166_$LT$proto..stream.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..stream..FromStep$GT$..deserialize..__Visitor$u20$as$u20$serde_core..de..Visitor$GT$10visit_enum17h* .rodata._ZN166_$LT$proto..stream.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..stream..FromStep$GT$..deserialize..__Visitor$u20$as$u20$serde_core..de..Visitor$GT$10visit_enum17h*
.text._ZN169_$LT$proto..stream.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..stream..Stream$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h* .rodata._ZN169_$LT$proto..stream.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..stream..Stream$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN171_$LT$proto..stream.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..stream..FromStep$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h* .rodata._ZN171_$LT$proto..stream.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..stream..FromStep$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN3nix3sys6signal9sigaction17h* .rodata._ZN3nix3sys6signal9sigaction17h*
.text._ZN3nix3sys6socket6socket17h* .rodata._ZN3nix3sys6socket6socket17h*
.text._ZN3nix5errno6consts8from_i3217h* .rodata._ZN3nix5errno6consts8from_i3217h*
.text._ZN3nix6unistd11gethostname17h* .rodata._ZN3nix6unistd11gethostname17h*
.text._ZN3nix6unistd4read17h* .rodata._ZN3nix6unistd4read17h*
.text._ZN46_$LT$T$u20$as$u20$ring..rand..SecureRandom$GT$4fill17h* .rodata._ZN46_$LT$T$u20$as$u20$ring..rand..SecureRandom$GT$4fill17h*
.text._ZN4conf5units15parse_megabytes17h* .rodata._ZN4conf5units15parse_megabytes17h*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17ha9e7bb8ab4b4e175E* .rodata._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17ha9e7bb8ab4b4e175E*
.text._ZN4core3ptr112drop_in_place$LT$core..option..Option$LT$$LP$std..ffi..os_str..OsString$C$std..ffi..os_str..OsString$RP$$GT$$GT$17h* .rodata._ZN4core3ptr112drop_in_place$LT$core..option..Option$LT$$LP$std..ffi..os_str..OsString$C$std..ffi..os_str..OsString$RP$$GT$$GT$17h*
.text._ZN4core3ptr35drop_in_place$LT$proto..Request$GT$17h* .rodata._ZN4core3ptr35drop_in_place$LT$proto..Request$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$conf..hostlist..Group$GT$17h* .rodata._ZN4core3ptr42drop_in_place$LT$conf..hostlist..Group$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$proto..step..StepNode$GT$17h* .rodata._ZN4core3ptr42drop_in_place$LT$proto..step..StepNode$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$proto..stream..To*17h6e2050f3564e2544E* .rodata._ZN4core3ptr42drop_in_place$LT$proto..stream..To*17h6e2050f3564e2544E*
.text._ZN4core3ptr43drop_in_place$LT$proto..step..StepGrant$GT$17h* .rodata._ZN4core3ptr43drop_in_place$LT$proto..step..StepGrant$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$proto..control..R*17h85411adbf63676b9E* .rodata._ZN4core3ptr44drop_in_place$LT$proto..control..R*17h85411adbf63676b9E*
.text._ZN4core3ptr44drop_in_place$LT$proto..stream..FromStep$GT$17h* .rodata._ZN4core3ptr44drop_in_place$LT$proto..stream..FromStep$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$trestle..client..*17hf04e2de69eec8008E* .rodata._ZN4core3ptr44drop_in_place$LT$trestle..client..*17hf04e2de69eec8008E*
.text._ZN4core3ptr45drop_in_place$LT$proto..step..StepRequest$GT$17h* .rodata._ZN4core3ptr45drop_in_place$LT$proto..step..StepRequest$GT$17h*
.text._ZN4core3ptr46drop_in_place$LT$snow..params..NoiseParams$GT$17h* .rodata._ZN4core3ptr46drop_in_place$LT$snow..params..NoiseParams$GT$17h*
.text._ZN4core3ptr47drop_in_place$LT$conf..client..ClientConfig$GT$17h* .rodata._ZN4core3ptr47drop_in_place$LT$conf..client..ClientConfig$GT$17h*
.text._ZN4core3ptr48drop_in_place$LT$trestle..submit..srun..Part$GT$17h* .rodata._ZN4core3ptr48drop_in_place$LT$trestle..submit..srun..Part$GT$17h*
.text._ZN4core3ptr50drop_in_place$LT$proto..stream..la*17h8b2d9c68f0110d6cE* .rodata._ZN4core3ptr50drop_in_place$LT$proto..stream..la*17h8b2d9c68f0110d6cE*
.text._ZN4core3ptr50drop_in_place$LT$trestle..submit..relay..Relay$GT$17h* .rodata._ZN4core3ptr50drop_in_place$LT$trestle..submit..relay..Relay$GT$17h*
.text._ZN4core3ptr53drop_in_place$LT$proto..transport.*17hbe6b5a7a31d7c5b6E* .rodata._ZN4core3ptr53drop_in_place$LT$proto..transport.*17hbe6b5a7a31d7c5b6E*
.text._ZN4core3ptr55drop_in_place$LT$$u5b$proto..step..StepRequest$u5d$$GT$17h* .rodata._ZN4core3ptr55drop_in_place$LT$$u5b$proto..step..StepRequest$u5d$$GT$17h*
.text._ZN4core3ptr55drop_in_place$LT$proto..transport..channel..Channel$GT$17h* .rodata._ZN4core3ptr55drop_in_place$LT$proto..transport..channel..Channel$GT$17h*
.text._ZN4core3ptr55drop_in_place$LT$trestle..submit..relay..link..Link$GT$17h* .rodata._ZN4core3ptr55drop_in_place$LT$trestle..submit..relay..link..Link$GT$17h*
.text._ZN4core3ptr56drop_in_place$LT$trestle..submit..srun..hooks..Hooks$GT$17h* .rodata._ZN4core3ptr56drop_in_place$LT$trestle..submit..srun..hooks..Hooks$GT$17h*
.text._ZN4core3ptr56drop_in_place$LT$trestle..submit..srun..launch..Plan$GT$17h* .rodata._ZN4core3ptr56drop_in_place$LT$trestle..submit..srun..launch..Plan$GT$17h*
.text._ZN4core3ptr57drop_in_place$LT$snow..symmetricstate..SymmetricState$GT$17h* .rodata._ZN4core3ptr57drop_in_place$LT$snow..symmetricstate..SymmetricState$GT$17h*
.text._ZN4core3ptr57drop_in_place$LT$trestle..submit..relay..tally..Tally$GT$17h* .rodata._ZN4core3ptr57drop_in_place$LT$trestle..submit..relay..tally..Tally$GT$17h*
.text._ZN4core3ptr58drop_in_place$LT$snow..resolvers..default..HashBLAKE2b$GT$17h* .rodata._ZN4core3ptr58drop_in_place$LT$snow..resolvers..default..HashBLAKE2b$GT$17h*
.text._ZN4core3ptr59drop_in_place$LT$trestle..submit..relay..link..Dialling$GT$17h* .rodata._ZN4core3ptr59drop_in_place$LT$trestle..submit..relay..link..Dialling$GT$17h*
.text._ZN4core3ptr59drop_in_place$LT$trestle..submit..srun..streams..Routes$GT$17h* .rodata._ZN4core3ptr59drop_in_place$LT$trestle..submit..srun..streams..Routes$GT$17h*
.text._ZN4core3ptr61drop_in_place$LT$trestle..submit..relay..printer..Printer$GT$17h* .rodata._ZN4core3ptr61drop_in_place$LT$trestle..submit..relay..printer..Printer$GT$17h*
.text._ZN4core3ptr65drop_in_place$LT$alloc..vec..Vec$LT$proto..step..StepNode$GT$$GT$17h* .rodata._ZN4core3ptr65drop_in_place$LT$alloc..vec..Vec$LT$proto..step..StepNode$GT$$GT$17h*
.text._ZN4core3ptr65drop_in_place$LT$alloc..vec..Vec$LT$proto..stream..ToStep$GT$$GT$17h* .rodata._ZN4core3ptr65drop_in_place$LT$alloc..vec..Vec$LT$proto..stream..ToStep$GT$$GT$17h*
.text._ZN4core3ptr66drop_in_place$LT$alloc..vec..Vec$LT$proto..step..StepGrant$GT$$GT$17h* .rodata._ZN4core3ptr66drop_in_place$LT$alloc..vec..Vec$LT$proto..step..StepGrant$GT$$GT$17h*
.text._ZN4core3ptr66drop_in_place$LT$core..option..Option$LT$proto..job..Grant$GT$$GT$17h* .rodata._ZN4core3ptr66drop_in_place$LT$core..option..Option$LT$proto..job..Grant$GT$$GT$17h*
.text._ZN4core3ptr68drop_in_place$LT$alloc..vec..Vec$LT$proto..step..StepRequest$GT$$GT$17h* .rodata._ZN4core3ptr68drop_in_place$LT$alloc..vec..Vec$LT$proto..step..StepRequest$GT$$GT$17h*
.text._ZN4core3ptr70drop_in_place$LT$alloc..boxed..Box$LT$proto..step..StepRequest$GT$$GT$17h* .rodata._ZN4core3ptr70drop_in_place$LT$alloc..boxed..Box$LT$proto..step..StepRequest$GT$$GT$17h*
.text._ZN4core3ptr71drop_in_place$LT$alloc..vec..Vec$LT$trestle..submit..srun..Part$GT$$GT$17h* .rodata._ZN4core3ptr71drop_in_place$LT$alloc..vec..Vec$LT$trestle..submit..srun..Part$GT$$GT$17h*
.text._ZN4core3ptr74drop_in_place$LT$alloc..vec..Vec$LT$proto..stream..launch..Command$GT$$GT$17h* .rodata._ZN4core3ptr74drop_in_place$LT$alloc..vec..Vec$LT$proto..stream..launch..Command$GT$$GT$17h*
.text._ZN4core3ptr77drop_in_place$LT$core..option..Option$LT$proto..stream..launch..World$GT$$GT$17h* .rodata._ZN4core3ptr77drop_in_place$LT$core..option..Option$LT$proto..stream..launch..World$GT$$GT$17h*
.text._ZN4core3ptr79drop_in_place$LT$alloc..vec..Vec$LT$trestle..submit..srun..launch..Plan$GT$$GT$17h* .rodata._ZN4core3ptr79drop_in_place$LT$alloc..vec..Vec$LT$trestle..submit..srun..launch..Plan$GT$$GT$17h*
.text._ZN4core3ptr80drop_in_place$LT$core..option..Option$LT$proto..stream..launch..FileCopy$GT$$GT$17h* .rodata._ZN4core3ptr80drop_in_place$LT$core..option..Option$LT$proto..stream..launch..FileCopy$GT$$GT$17h*
.text._ZN4core3ptr87drop_in_place$LT$core..option..Option$LT$trestle..submit..relay..link..Dialling$GT$$GT$17h* .rodata._ZN4core3ptr87drop_in_place$LT$core..option..Option$LT$trestle..submit..relay..link..Dialling$GT$$GT$17h*
.text._ZN4core3ptr89drop_in_place$LT$core..option..Option$LT$trestle..submit..srun..multi_prog..Roles$GT$$GT$17h* .rodata._ZN4core3ptr89drop_in_place$LT$core..option..Option$LT$trestle..submit..srun..multi_prog..Roles$GT$$GT$17h*
.text._ZN4core3ptr94drop_in_place$LT$$u5b$$LP$std..ffi..os_str..OsString$C$std..ffi..os_str..OsString$RP$$u5d$$GT$17h* .rodata._ZN4core3ptr94drop_in_place$LT$$u5b$$LP$std..ffi..os_str..OsString$C$std..ffi..os_str..OsString$RP$$u5d$$GT$17h*
.text._ZN4core3ptr98drop_in_place$LT$core..option..Option$LT$alloc..boxed..Box$LT$proto..step..StepRequest$GT$$GT$$GT$17h* .rodata._ZN4core3ptr98drop_in_place$LT$core..option..Option$LT$alloc..boxed..Box$LT$proto..step..StepRequest$GT$$GT$$GT$17h*
.text._ZN4core3str4iter22SplitInternal$LT$P$GT$4next17h* .rodata._ZN4core3str4iter22SplitInternal$LT$P$GT$4next17h*
.text._ZN4core4bool22_$LT$impl$u20$bool$GT$4then17h* .rodata._ZN4core4bool22_$LT$impl$u20$bool$GT$4then17h*
.text._ZN4core6option15Option$LT$T$GT$3and17h* .rodata._ZN4core6option15Option$LT$T$GT$3and17h*
.text._ZN4core6option15Option$LT$T$GT$3zip17h* .rodata._ZN4core6option15Option$LT$T$GT$3zip17h*
.text._ZN4ring2ec10curve255196x2551911x25519_ecdh17h* .rodata._ZN4ring2ec10curve255196x2551911x25519_ecdh17h*
.text._ZN4ring2ec10curve255196x2551926x25519_public_from_private17h* .rodata._ZN4ring2ec10curve255196x2551926x25519_public_from_private17h*
.text._ZN4ring2ec10curve255196x2551927x25519_generate_private_key17h* .rodata._ZN4ring2ec10curve255196x2551927x25519_generate_private_key17h*
.text._ZN4ring2ec4keys4Seed18compute_public_key17h* .rodata._ZN4ring2ec4keys4Seed18compute_public_key17h*
.text._ZN4ring4aead9algorithm22chacha20_poly1305_open17h* .rodata._ZN4ring4aead9algorithm22chacha20_poly1305_open17h*
.text._ZN4ring4aead9algorithm22chacha20_poly1305_seal17h* .rodata._ZN4ring4aead9algorithm22chacha20_poly1305_seal17h*
.text._ZN4ring4aead9algorithm9Algorithm11open_within17h* .rodata._ZN4ring4aead9algorithm9Algorithm11open_within17h*
.text._ZN4ring8polyfill9once_cell4race16OnceNonZeroUsize4init17h* .rodata._ZN4ring8polyfill9once_cell4race16OnceNonZeroUsize4init17h*
.text._ZN4ring9agreement19EphemeralPrivateKey8generate17h* .rodata._ZN4ring9agreement19EphemeralPrivateKey8generate17h*
.text._ZN4sha26sha25611compress25617h* .rodata._ZN4sha26sha25611compress25617h*
.text._ZN4sha26sha2563x8611shani_cpuid8init_get10init_inner11cpuid_count17h* .rodata._ZN4sha26sha2563x8611shani_cpuid8init_get10init_inner11cpuid_count17h*
.text._ZN4sha26sha2563x8611shani_cpuid8init_get10init_inner17h* .rodata._ZN4sha26sha2563x8611shani_cpuid8init_get10init_inner17h*
.text._ZN4sha26sha2563x8611shani_cpuid8init_get10init_inner5cpuid17h* .rodata._ZN4sha26sha2563x8611shani_cpuid8init_get10init_inner5cpuid17h*
.text._ZN4sha26sha2563x8613digest_blocks17h* .rodata._ZN4sha26sha2563x8613digest_blocks17h*
.text._ZN4snow14handshakestate14HandshakeState3new17h* .rodata._ZN4snow14handshakestate14HandshakeState3new17h*
.text._ZN4snow14symmetricstate14SymmetricState16mix_key_and_hash17h* .rodata._ZN4snow14symmetricstate14SymmetricState16mix_key_and_hash17h*
.text._ZN4snow14symmetricstate14SymmetricState20decrypt_and_mix_hash17h* .rodata._ZN4snow14symmetricstate14SymmetricState20decrypt_and_mix_hash17h*
.text._ZN4snow14symmetricstate14SymmetricState20encrypt_and_mix_hash17h* .rodata._ZN4snow14symmetricstate14SymmetricState20encrypt_and_mix_hash17h*
.text._ZN4snow14symmetricstate14SymmetricState5split17h* .rodata._ZN4snow14symmetricstate14SymmetricState5split17h*
.text._ZN4snow14symmetricstate14SymmetricState7mix_key17h* .rodata._ZN4snow14symmetricstate14SymmetricState7mix_key17h*
.text._ZN4snow14symmetricstate14SymmetricState8mix_hash17h* .rodata._ZN4snow14symmetricstate14SymmetricState8mix_hash17h*
.text._ZN4snow5types2Dh6dh_len17h* .rodata._ZN4snow5types2Dh6dh_len17h*
.text._ZN4snow5types4Hash4hkdf17h* .rodata._ZN4snow5types4Hash4hkdf17h*
.text._ZN4snow5types4Hash4hmac17h* .rodata._ZN4snow5types4Hash4hmac17h*
.text._ZN4snow7builder7Builder11resolve_kem17h* .rodata._ZN4snow7builder7Builder11resolve_kem17h*
.text._ZN4snow7builder7Builder5build17h* .rodata._ZN4snow7builder7Builder5build17h*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h2bbc51da29ff5804E* .rodata._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h2bbc51da29ff5804E*
.text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$*17h364b9cbab0bf3831E* .rodata._ZN5alloc11collections9vec_deque21VecDeque$LT$T$*17h364b9cbab0bf3831E*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$14extend_trusted*17h5b55da39091cc4aaE* .rodata._ZN5alloc3vec16Vec$LT$T$C$A$GT$14extend_trusted*17h5b55da39091cc4aaE*
.text._ZN5alloc3vec6splice55_$LT$impl$u20$alloc..vec..drain..Drain$LT$T$C$A$GT$$GT$9move_tail17h* .rodata._ZN5alloc3vec6splice55_$LT$impl$u20$alloc..vec..drain..Drain$LT$T$C$A$GT$$GT$9move_tail17h*
.text._ZN5alloc3vec9from_elem*17h69cde9e8ce1d0320E* .rodata._ZN5alloc3vec9from_elem*17h69cde9e8ce1d0320E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h07349ed87acc004cE* .rodata._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h07349ed87acc004cE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h7d7ad383f41e3436E* .rodata._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h7d7ad383f41e3436E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h07d0a7607fdb8530E* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h07d0a7607fdb8530E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h07d7068ef25ae07cE* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h07d7068ef25ae07cE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h0bd39bb2818e457cE* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h0bd39bb2818e457cE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h10dbb1401905ececE* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h10dbb1401905ececE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h15587bf6035ebed2E* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h15587bf6035ebed2E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h1a33d73938e22be4E* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h1a33d73938e22be4E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h2931c277ddceb194E* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h2931c277ddceb194E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h35991b6c32330482E* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h35991b6c32330482E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h4adb4a5bf7cfe04eE* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h4adb4a5bf7cfe04eE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h6808f5d489de9918E* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h6808f5d489de9918E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17he2f6bc56fbe7009dE* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17he2f6bc56fbe7009dE*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17h02431dccd06db07aE* .rodata._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17h02431dccd06db07aE*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17h6ec883953c9c4da3E* .rodata._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17h6ec883953c9c4da3E*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17hb9a2116483a2736cE* .rodata._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17hb9a2116483a2736cE*
.text._ZN5proto3job1_76_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$proto..job..JobKind$GT$9serialize17h* .rodata._ZN5proto3job1_76_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$proto..job..JobKind$GT$9serialize17h*
.text._ZN5proto6stream1_79_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..stream..Stream$GT$11deserialize17h* .rodata._ZN5proto6stream1_79_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..stream..Stream$GT$11deserialize17h*
.text._ZN5proto7service14short_hostname17h* .rodata._ZN5proto7service14short_hostname17h*
.text._ZN5proto9transport3key3Key6derive17h* .rodata._ZN5proto9transport3key3Key6derive17h*
.text._ZN5proto9transport3key3Key9handshake17h* .rodata._ZN5proto9transport3key3Key9handshake17h*
.text._ZN5proto9transport6frames8Outgoing4push28_$u7b$*17hd89ff8c0bde3803eE* .rodata._ZN5proto9transport6frames8Outgoing4push28_$u7b$*17hd89ff8c0bde3803eE*
.text._ZN5proto9transport7channel7Channel10take_frame17h* .rodata._ZN5proto9transport7channel7Channel10take_frame17h*
.text._ZN5proto9transport7channel7Channel15write_handshake17h* .rodata._ZN5proto9transport7channel7Channel15write_handshake17h*
.text._ZN5proto9transport7channel7Channel9encrypted17h* .rodata._ZN5proto9transport7channel7Channel9encrypted17h*
.text._ZN62_$LT$proto..transport..Error$u20$as$u20$core..fmt..Display$GT$3fmt17h* .rodata._ZN62_$LT$proto..transport..Error$u20$as$u20$core..fmt..Display$GT$3fmt17h*
.text._ZN65_$LT$proto..job..Grant$u20$as$u20$serde_core..de..Deserialize$GT$11deserialize17h* .rodata._ZN65_$LT$proto..job..Grant$u20$as$u20$serde_core..de..Deserialize$GT$11deserialize17h*
.text._ZN66_$LT$proto..resources..Resources$u20$as$u20$core..clone..Clone$GT$5clone17h* .rodata._ZN66_$LT$proto..resources..Resources$u20$as$u20$core..clone..Clone$GT$5clone17h*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h0ca6a61aac7557b3E* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h0ca6a61aac7557b3E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h12b928bc4b65ca3fE* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h12b928bc4b65ca3fE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h4d608c99d47dd24eE* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h4d608c99d47dd24eE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h6da75f94d6b64de8E* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h6da75f94d6b64de8E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h9ca19a7a0a3bff1dE* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h9ca19a7a0a3bff1dE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h9e9d00d1cd960c7eE* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h9e9d00d1cd960c7eE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hb6a9b2bc0926aefeE* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hb6a9b2bc0926aefeE*
.text._ZN68_$LT$proto..stream..launch..Launch$u20$as$u20$core..clone..Clone$GT$5clone17h* .rodata._ZN68_$LT$proto..stream..launch..Launch$u20$as$u20$core..clone..Clone$GT$5clone17h*
.text._ZN6blake214Blake2sVarCore8compress17h* .rodata._ZN6blake214Blake2sVarCore8compress17h*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h08263dcfecac5f8bE* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h08263dcfecac5f8bE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h54b3f536012d8cadE* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h54b3f536012d8cadE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h6c165348b29f70a8E* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h6c165348b29f70a8E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h8fbaa7ea424ce641E* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h8fbaa7ea424ce641E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h95695561cf2cae2aE* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h95695561cf2cae2aE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hc0e5a8efa76e4694E* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hc0e5a8efa76e4694E*
.text._ZN70_$LT$core..option..Option$LT$T$GT$$u20$as$u20$core..cmp..PartialEq$GT$2eq17h* .rodata._ZN70_$LT$core..option..Option$LT$T$GT$$u20$as$u20$core..cmp..PartialEq$GT$2eq17h*
.text._ZN70_$LT$proto..step..StepGrant$u20$as$u20$serde_core..de..Deserialize$GT$11deserialize17h* .rodata._ZN70_$LT$proto..step..StepGrant$u20$as$u20$serde_core..de..Deserialize$GT$11deserialize17h*
.text._ZN71_$LT$proto..step..StepRequest$u20$as$u20$se*17h7a99f00abca121cdE* .rodata._ZN71_$LT$proto..step..StepRequest$u20$as$u20$se*17h7a99f00abca121cdE*
.text._ZN71_$LT$snow..params..HashChoice$u20$as$u20$core..str..traits..FromStr$GT$8from_str17h* .rodata._ZN71_$LT$snow..params..HashChoice$u20$as$u20$core..str..traits..FromStr$GT$8from_str17h*
.text._ZN72_$LT$snow..params..NoiseParams$u20$as$u20$core..str..traits..FromStr$GT$8from_str17h* .rodata._ZN72_$LT$snow..params..NoiseParams$u20$as$u20$core..str..traits..FromStr$GT$8from_str17h*
.text._ZN73_$LT$snow..params..CipherChoice$u20$as$u20$core..str..traits..FromStr$GT$8from_str17h* .rodata._ZN73_$LT$snow..params..CipherChoice$u20$as$u20$core..str..traits..FromStr$GT$8from_str17h*
.text._ZN75_$LT$proto..transport..primitives..Ephemeral$u20$as$u20$snow..types..Dh$GT$2dh17h* .rodata._ZN75_$LT$proto..transport..primitives..Ephemeral$u20$as$u20$snow..types..Dh$GT$2dh17h*
.text._ZN75_$LT$proto..transport..primitives..Ephemeral$u20$as$u20$snow..types..Dh$GT$6pubkey17h* .rodata._ZN75_$LT$proto..transport..primitives..Ephemeral$u20$as$u20$snow..types..Dh$GT$6pubkey17h*
.text._ZN75_$LT$proto..transport..primitives..Ephemeral$u20$as$u20$snow..types..Dh$GT$8generate17h* .rodata._ZN75_$LT$proto..transport..primitives..Ephemeral$u20$as$u20$snow..types..Dh$GT$8generate17h*
.text._ZN75_$LT$snow..resolvers..default..HashBLAKE2s$u20$as$u20$snow..types..Hash$GT$5input17h* .rodata._ZN75_$LT$snow..resolvers..default..HashBLAKE2s$u20$as$u20$snow..types..Hash$GT$5input17h*
.text._ZN75_$LT$snow..resolvers..default..HashBLAKE2s$u20$as$u20$snow..types..Hash$GT$5reset17h* .rodata._ZN75_$LT$snow..resolvers..default..HashBLAKE2s$u20$as$u20$snow..types..Hash$GT$5reset17h*
.text._ZN75_$LT$snow..resolvers..default..HashBLAKE2s$u20$as$u20$snow..types..Hash$GT$6result17h* .rodata._ZN75_$LT$snow..resolvers..default..HashBLAKE2s$u20$as$u20$snow..types..Hash$GT$6result17h*
.text._ZN75_$LT$snow..resolvers..default..HashBLAKE2s$u20$as$u20$snow..types..Hash$GT$8hash_len17h* .rodata._ZN75_$LT$snow..resolvers..default..HashBLAKE2s$u20$as$u20$snow..types..Hash$GT$8hash_len17h*
.text._ZN77_$LT$proto..stream..launch..Command$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h* .rodata._ZN77_$LT$proto..stream..launch..Command$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN79_$LT$alloc..vec..drain..Drain$LT$T$C$A$GT$$*17h1408800037798ca8E* .rodata._ZN79_$LT$alloc..vec..drain..Drain$LT$T$C$A$GT$$*17h1408800037798ca8E*
.text._ZN79_$LT$snow..resolvers..ring..CipherChaChaPoly$u20$as$u20$snow..types..Cipher$GT$3set17h* .rodata._ZN79_$LT$snow..resolvers..ring..CipherChaChaPoly$u20$as$u20$snow..types..Cipher$GT$3set17h*
.text._ZN79_$LT$snow..resolvers..ring..CipherChaChaPoly$u20$as$u20$snow..types..Cipher$GT$4name17h* .rodata._ZN79_$LT$snow..resolvers..ring..CipherChaChaPoly$u20$as$u20$snow..types..Cipher$GT$4name17h*
.text._ZN79_$LT$snow..resolvers..ring..CipherChaChaPoly$u20$as$u20$snow..types..Cipher$GT$7decrypt17h* .rodata._ZN79_$LT$snow..resolvers..ring..CipherChaChaPoly$u20$as$u20$snow..types..Cipher$GT$7decrypt17h*
.text._ZN79_$LT$snow..resolvers..ring..CipherChaChaPoly$u20$as$u20$snow..types..Cipher$GT$7encrypt17h* .rodata._ZN79_$LT$snow..resolvers..ring..CipherChaChaPoly$u20$as$u20$snow..types..Cipher$GT$7encrypt17h*
.text._ZN79_$LT$std..ffi..os_str..OsString$u20$as$u20$core..convert..From$LT$$RF$T$GT$$GT$4from17h* .rodata._ZN79_$LT$std..ffi..os_str..OsString$u20$as$u20$core..convert..From$LT$$RF$T$GT$$GT$4from17h*
.text._ZN7trestle6submit11environment17reports_a_binding17h* .rodata._ZN7trestle6submit11environment17reports_a_binding17h*
.text._ZN7trestle6submit4jobs12parse_target17h* .rodata._ZN7trestle6submit4jobs12parse_target17h*
.text._ZN7trestle6submit4jobs7resolve17h* .rodata._ZN7trestle6submit4jobs7resolve17h*
.text._ZN7trestle6submit4srun10run_in_job17h* .rodata._ZN7trestle6submit4srun10run_in_job17h*
.text._ZN7trestle6submit4srun14run_in_new_job17h* .rodata._ZN7trestle6submit4srun14run_in_new_job17h*
.text._ZN7trestle6submit4srun3run17h* .rodata._ZN7trestle6submit4srun3run17h*
.text._ZN7trestle6submit4srun4Part4name17h* .rodata._ZN7trestle6submit4srun4Part4name17h*
.text._ZN7trestle6submit4srun4Part7prepare17h* .rodata._ZN7trestle6submit4srun4Part7prepare17h*
.text._ZN7trestle6submit4srun5hooks5Hooks3new17h* .rodata._ZN7trestle6submit4srun5hooks5Hooks3new17h*
.text._ZN7trestle6submit4srun6groups13own_component17h* .rodata._ZN7trestle6submit4srun6groups13own_component17h*
.text._ZN7trestle6submit4srun6groups13own_component28_$u7b$$u7b$closure$u7d$$u7d$17h* .rodata._ZN7trestle6submit4srun6groups13own_component28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN7trestle6submit4srun6launch3mpi17h* .rodata._ZN7trestle6submit4srun6launch3mpi17h*
.text._ZN7trestle6submit4srun6launch3run17h* .rodata._ZN7trestle6submit4srun6launch3run17h*
.text._ZN7trestle6submit4srun6launch4Plan10task_count17h* .rodata._ZN7trestle6submit4srun6launch4Plan10task_count17h*
.text._ZN7trestle6submit4srun6launch5rules17h* .rodata._ZN7trestle6submit4srun6launch5rules17h*
.text._ZN7trestle6submit4srun6launch9broadcast17h* .rodata._ZN7trestle6submit4srun6launch9broadcast17h*
.text._ZN7trestle6submit4srun6launch9task_hook17h* .rodata._ZN7trestle6submit4srun6launch9task_hook17h*
.text._ZN7trestle6submit4srun7streams5Route6output17h* .rodata._ZN7trestle6submit4srun7streams5Route6output17h*
.text._ZN7trestle6submit4srun7streams6Routes3new28_$u7b$$u7b$closure$u7d$$u7d$17h* .rodata._ZN7trestle6submit4srun7streams6Routes3new28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN7trestle6submit4srun7streams6Routes4open28_$u7b$$u7b$closure$u7d$$u7d$17h* .rodata._ZN7trestle6submit4srun7streams6Routes4open28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN7trestle6submit4srun7streams6Routes9for_nodes17h* .rodata._ZN7trestle6submit4srun7streams6Routes9for_nodes17h*
.text._ZN7trestle6submit4step13show_warnings17h* .rodata._ZN7trestle6submit4step13show_warnings17h*
.text._ZN7trestle6submit4step6create17h* .rodata._ZN7trestle6submit4step6create17h*
.text._ZN7trestle6submit4step9is_inside17h* .rodata._ZN7trestle6submit4step9is_inside17h*
.text._ZN7trestle6submit5relay10task_count17h* .rodata._ZN7trestle6submit5relay10task_count17h*
.text._ZN7trestle6submit5relay4feed4Feed3new17h* .rodata._ZN7trestle6submit5relay4feed4Feed3new17h*
.text._ZN7trestle6submit5relay4feed4Feed7goes_to17h* .rodata._ZN7trestle6submit5relay4feed4Feed7goes_to17h*
.text._ZN7trestle6submit5relay4link4Link3new17h* .rodata._ZN7trestle6submit5relay4link4Link3new17h*
.text._ZN7trestle6submit5relay4link4Link4send17h* .rodata._ZN7trestle6submit5relay4link4Link4send17h*
.text._ZN7trestle6submit5relay4link4Link5close17h* .rodata._ZN7trestle6submit5relay4link4Link5close17h*
.text._ZN7trestle6submit5relay4link4Link8deadline17h* .rodata._ZN7trestle6submit5relay4link4Link8deadline17h*
.text._ZN7trestle6submit5relay4link4Link8exchange17h* .rodata._ZN7trestle6submit5relay4link4Link8exchange17h*
.text._ZN7trestle6submit5relay5Relay3new17h* .rodata._ZN7trestle6submit5relay5Relay3new17h*
.text._ZN7trestle6submit5relay5Relay3run17h* .rodata._ZN7trestle6submit5relay5Relay3run17h*
.text._ZN7trestle6submit5relay5react47_$LT$impl$u20$trestle..submit..relay..Relay$GT$10on_message17h* .rodata._ZN7trestle6submit5relay5react47_$LT$impl$u20$trestle..submit..relay..Relay$GT$10on_message17h*
.text._ZN7trestle6submit5relay5react47_$LT$impl$u20$trestle..submit..relay..Relay$GT$15report_failures17h* .rodata._ZN7trestle6submit5relay5react47_$LT$impl$u20$trestle..submit..relay..Relay$GT$15report_failures17h*
.text._ZN7trestle6submit5relay7printer7Printer10blocked_on17h* .rodata._ZN7trestle6submit5relay7printer7Printer10blocked_on17h*
.text._ZN7trestle6submit5relay7printer7Printer3new17h* .rodata._ZN7trestle6submit5relay7printer7Printer3new17h*
.text._ZN7trestle6submit5relay7printer7Printer4push17h* .rodata._ZN7trestle6submit5relay7printer7Printer4push17h*
.text._ZN7trestle6submit5table11steers_srun17h* .rodata._ZN7trestle6submit5table11steers_srun17h*
.text._ZN7trestle6submit6chosen6Chosen4read*17hfcd27f21a5c44f67E* .rodata._ZN7trestle6submit6chosen6Chosen4read*17hfcd27f21a5c44f67E*
.text._ZN7trestle6submit7signals7Signals4take17h* .rodata._ZN7trestle6submit7signals7Signals4take17h*
.text._ZN7trestle6submit7signals7Signals5catch17h* .rodata._ZN7trestle6submit7signals7Signals5catch17h*
.text._ZN7trestle6submit7signals8earliest17h* .rodata._ZN7trestle6submit7signals8earliest17h*
.text._ZN7trestle6submit8allocate7Waiting10next_grant17h* .rodata._ZN7trestle6submit8allocate7Waiting10next_grant17h*
.text._ZN7trestle6submit8allocate8allocate17h* .rodata._ZN7trestle6submit8allocate8allocate17h*
.text._ZN80_$LT$serde_bytes..bytebuf..ByteBufVisitor$u20$as$u20$serde_core..de..Visitor$GT$11visit_bytes17h* .rodata._ZN80_$LT$serde_bytes..bytebuf..ByteBufVisitor$u20$as$u20$serde_core..de..Visitor$GT$11visit_bytes17h*
.text._ZN80_$LT$serde_core..de..impls..StringVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h* .rodata._ZN80_$LT$serde_core..de..impls..StringVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h54da3ecda00d685bE* .rodata._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h54da3ecda00d685bE*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h750a32c70f3e23e9E* .rodata._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h750a32c70f3e23e9E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h0a77984f99e7630fE* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h0a77984f99e7630fE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h26b5ad4bc0ad2e2aE* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h26b5ad4bc0ad2e2aE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h29f28fb882458f99E* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h29f28fb882458f99E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h7bb27b1bbabd34ceE* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h7bb27b1bbabd34ceE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17ha2b460c37611fbdcE* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17ha2b460c37611fbdcE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hac1e35412716e262E* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hac1e35412716e262E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hba01a15ddff59f60E* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hba01a15ddff59f60E*
.text._ZN87_$LT$serde_core..de..impls..StringInPlaceVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h* .rodata._ZN87_$LT$serde_core..de..impls..StringInPlaceVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN92_$LT$proto..transport..primitives..Primitives$u20$as$u20$snow..resolvers..CryptoResolver$GT$10resolve_dh17h* .rodata._ZN92_$LT$proto..transport..primitives..Primitives$u20$as$u20$snow..resolvers..CryptoResolver$GT$10resolve_dh17h*
.text._ZN92_$LT$proto..transport..primitives..Primitives$u20$as$u20$snow..resolvers..CryptoResolver$GT$11resolve_rng17h* .rodata._ZN92_$LT$proto..transport..primitives..Primitives$u20$as$u20$snow..resolvers..CryptoResolver$GT$11resolve_rng17h*
.text._ZN92_$LT$proto..transport..primitives..Primitives$u20$as$u20$snow..resolvers..CryptoResolver$GT$12resolve_hash17h* .rodata._ZN92_$LT$proto..transport..primitives..Primitives$u20$as$u20$snow..resolvers..CryptoResolver$GT$12resolve_hash17h*
.text._ZN92_$LT$proto..transport..primitives..Primitives$u20$as$u20$snow..resolvers..CryptoResolver$GT$14resolve_cipher17h* .rodata._ZN92_$LT$proto..transport..primitives..Primitives$u20$as$u20$snow..resolvers..CryptoResolver$GT$14resolve_cipher17h*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hc6f320af9ac87852E* .rodata._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hc6f320af9ac87852E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hd7e4ad51272b3d58E* .rodata._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hd7e4ad51272b3d58E*
.text._ZN94_$LT$$LP$ExA$C$ExB$RP$$u20$as$u20$core..iter..traits..collect..Extend$LT$$LP$A$C$B$RP$$GT$$GT$10extend_one17h* .rodata._ZN94_$LT$$LP$ExA$C$ExB$RP$$u20$as$u20$core..iter..traits..collect..Extend$LT$$LP$A$C$B$RP$$GT$$GT$10extend_one17h*
.text._ZN94_$LT$alloc..collections..vec_deque..VecDequ*17h5ec0e0fee4f7fdf8E* .rodata._ZN94_$LT$alloc..collections..vec_deque..VecDequ*17h5ec0e0fee4f7fdf8E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h45b7a22f13b90c6aE* .rodata._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h45b7a22f13b90c6aE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h6819bd9551c8a8b1E* .rodata._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h6819bd9551c8a8b1E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h73c8de15119eb293E* .rodata._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h73c8de15119eb293E*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17ha68f40a7b1b5fb7cE* .rodata._ZN99_$LT$alloc..collections..btree..map..IntoIt*17ha68f40a7b1b5fb7cE*
.text._ZN9getrandom3imp15getrandom_inner17h* .rodata._ZN9getrandom3imp15getrandom_inner17h*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h00f860f8d3239c1bE* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h00f860f8d3239c1bE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h1c20f5e3920973b2E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h1c20f5e3920973b2E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h7910565c1dbf71d5E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h7910565c1dbf71d5E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h81f69415c9757dc0E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h81f69415c9757dc0E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h8a3f999fd6247096E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h8a3f999fd6247096E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hc4e5a645d481a2d2E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hc4e5a645d481a2d2E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hd65cc114743ba457E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hd65cc114743ba457E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hd9857437cd42cbc2E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hd9857437cd42cbc2E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hd9db59486f65c8cdE* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hd9db59486f65c8cdE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17he8bc720e783f0110E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17he8bc720e783f0110E*
.text._ZN9rmp_serde6decode7any_num*17h1be5243dff42956aE* .rodata._ZN9rmp_serde6decode7any_num*17h1be5243dff42956aE*
.text._ZN9rmp_serde6decode7any_num*17h2dd257b80b951b68E* .rodata._ZN9rmp_serde6decode7any_num*17h2dd257b80b951b68E*
.text.fe4_canon .rodata.fe4_canon
.text.fe4_cswap .rodata.fe4_cswap
.text.fe4_sub .rodata.fe4_sub
.text.fe_loose_invert .rodata.fe_loose_invert
.text.fiat_25519_from_bytes .rodata.fiat_25519_from_bytes
.text.inline_x25519_ge_dbl_4 .rodata.inline_x25519_ge_dbl_4
.text.poly_hash_ad_internal .rodata.poly_hash_ad_internal
.text.ring_core_0_17_14__CRYPTO_memcmp .rodata.ring_core_0_17_14__CRYPTO_memcmp
.text.ring_core_0_17_14__OPENSSL_cpuid_setup .rodata.ring_core_0_17_14__OPENSSL_cpuid_setup
.text.ring_core_0_17_14__chacha20_poly1305_open_avx2 .rodata.ring_core_0_17_14__chacha20_poly1305_open_avx2
.text.ring_core_0_17_14__chacha20_poly1305_seal_avx2 .rodata.ring_core_0_17_14__chacha20_poly1305_seal_avx2
.text.ring_core_0_17_14__fiat_curve25519_adx_mul .rodata.ring_core_0_17_14__fiat_curve25519_adx_mul
.text.ring_core_0_17_14__fiat_curve25519_adx_square .rodata.ring_core_0_17_14__fiat_curve25519_adx_square
.text.ring_core_0_17_14__x25519_ge_scalarmult_base .rodata.ring_core_0_17_14__x25519_ge_scalarmult_base
.text.ring_core_0_17_14__x25519_ge_scalarmult_base_adx .rodata.ring_core_0_17_14__x25519_ge_scalarmult_base_adx
.text.ring_core_0_17_14__x25519_public_from_private_generic_masked .rodata.ring_core_0_17_14__x25519_public_from_private_generic_masked
.text.ring_core_0_17_14__x25519_sc_mask .rodata.ring_core_0_17_14__x25519_sc_mask
.text.ring_core_0_17_14__x25519_scalar_mult_adx .rodata.ring_core_0_17_14__x25519_scalar_mult_adx
)
*chacha20_poly1305_x86_64*.o(.text)
*fiat_curve25519_adx*.o(.text)
/* squeue */
*(
.text._RNvXsO_NtCs*_5alloc6stringINtNtB7_5boxed3BoxeEINtNtCs*_4core7convert4FromNtB5_6StringE4from* .rodata._RNvXsO_NtCs*_5alloc6stringINtNtB7_5boxed3BoxeEINtNtCs*_4core7convert4FromNtB5_6StringE4from*
.text._RNvXsZ_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core3fmt5Write10write_char* .rodata._RNvXsZ_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core3fmt5Write10write_char*
.text._RNvXsd_NtNtNtCs*_4core3fmt3num3impyNtB9_7Display3fmt* .rodata._RNvXsd_NtNtNtCs*_4core3fmt3num3impyNtB9_7Display3fmt*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h162f0ee38463bed1E* .rodata._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h162f0ee38463bed1E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h165cdf950b8e060dE* .rodata._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h165cdf950b8e060dE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h1d5b6737acd9f8dfE* .rodata._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h1d5b6737acd9f8dfE*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17hbda79c9a3c144686E* .rodata._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17hbda79c9a3c144686E*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deseri*17h15b3bf13b8143d14E* .rodata._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deseri*17h15b3bf13b8143d14E*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deserializer$LT$R$C$C$GT$$u20$as$u20$serde_core..de..Deserializer$GT$15deserialize_u6417h* .rodata._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deserializer$LT$R$C$C$GT$$u20$as$u20$serde_core..de..Deserializer$GT$15deserialize_u6417h*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h3169f19ddc01f753E* .rodata._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h3169f19ddc01f753E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h99b94acce0e520d8E* .rodata._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h99b94acce0e520d8E*
.text._ZN147_$LT$$LT$proto..query..job..JobInfo$u20$as$u20$serde_core..de..Deserialize$GT$..deserialize_in_place..Fields$u20$as$u20$serde_core..de..Visitor$GT$9visit_map17h* .rodata._ZN147_$LT$$LT$proto..query..job..JobInfo$u20$as$u20$serde_core..de..Deserialize$GT$..deserialize_in_place..Fields$u20$as$u20$serde_core..de..Visitor$GT$9visit_map17h*
.text._ZN161_$LT$proto..query.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..query..Reply$GT$..deserialize..__Visitor$u20$as$u20$serde_core..de..Visitor$GT$10visit_enum17h* .rodata._ZN161_$LT$proto..query.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..query..Reply$GT$..deserialize..__Visitor$u20$as$u20$serde_core..de..Visitor$GT$10visit_enum17h*
.text._ZN166_$LT$proto..query.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..query..Reply$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h* .rodata._ZN166_$LT$proto..query.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..query..Reply$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN38_$LT$u64$u20$as$u20$itoa..Unsigned$GT$3fmt17h* .rodata._ZN38_$LT$u64$u20$as$u20$itoa..Unsigned$GT$3fmt17h*
.text._ZN4core3cmp9PartialEq2ne17h* .rodata._ZN4core3cmp9PartialEq2ne17h*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h95d54b17e170c442E* .rodata._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h95d54b17e170c442E*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17hcff9f22ca0c209bcE* .rodata._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17hcff9f22ca0c209bcE*
.text._ZN4core3ops8function6FnOnce9call_once*17h05e440b6f7d36293E* .rodata._ZN4core3ops8function6FnOnce9call_once*17h05e440b6f7d36293E*
.text._ZN4core3ops8function6FnOnce9call_once*17h1227854265f97337E* .rodata._ZN4core3ops8function6FnOnce9call_once*17h1227854265f97337E*
.text._ZN4core3ops8function6FnOnce9call_once*17h13c1acea957bc35cE* .rodata._ZN4core3ops8function6FnOnce9call_once*17h13c1acea957bc35cE*
.text._ZN4core3ops8function6FnOnce9call_once*17h2c965ce20d35539bE* .rodata._ZN4core3ops8function6FnOnce9call_once*17h2c965ce20d35539bE*
.text._ZN4core3ops8function6FnOnce9call_once*17h3a387ab610aaafe2E* .rodata._ZN4core3ops8function6FnOnce9call_once*17h3a387ab610aaafe2E*
.text._ZN4core3ops8function6FnOnce9call_once*17h44b5dd340c487027E* .rodata._ZN4core3ops8function6FnOnce9call_once*17h44b5dd340c487027E*
.text._ZN4core3ops8function6FnOnce9call_once*17h855f79ddda23e52aE* .rodata._ZN4core3ops8function6FnOnce9call_once*17h855f79ddda23e52aE*
.text._ZN4core3ptr102drop_in_place$LT$core..option..Op*17h87f9d8bd85cd90ecE* .rodata._ZN4core3ptr102drop_in_place$LT$core..option..Op*17h87f9d8bd85cd90ecE*
.text._ZN4core3ptr107drop_in_place$LT$$LP$core..option..Option$LT$trestle..query..cell..Cell$GT$$C$alloc..string..String$RP$$GT$17h* .rodata._ZN4core3ptr107drop_in_place$LT$$LP$core..option..Option$LT$trestle..query..cell..Cell$GT$$C$alloc..string..String$RP$$GT$17h*
.text._ZN4core3ptr115drop_in_place$LT$alloc..vec..Vec$LT$trestle..query..format..Part$LT$trestle..query..sinfo..group..Group$GT$$GT$$GT$17h* .rodata._ZN4core3ptr115drop_in_place$LT$alloc..vec..Vec$LT$trestle..query..format..Part$LT$trestle..query..sinfo..group..Group$GT$$GT$$GT$17h*
.text._ZN4core3ptr130drop_in_place$LT$alloc..vec..Vec$LT$$LP$core..option..Option$LT$trestle..query..cell..Cell$GT$$C$alloc..string..String$RP$$GT$$GT$17h* .rodata._ZN4core3ptr130drop_in_place$LT$alloc..vec..Vec$LT$$LP$core..option..Option$LT$trestle..query..cell..Cell$GT$$C$alloc..string..String$RP$$GT$$GT$17h*
.text._ZN4core3ptr164drop_in_place$LT$core..iter..adapters..zip..Zip$LT$alloc..vec..into_iter..IntoIter$LT$alloc..string..String$GT$$C$alloc..vec..into_iter..IntoIter$LT$u64$GT$$GT$$GT$17h* .rodata._ZN4core3ptr164drop_in_place$LT$core..iter..adapters..zip..Zip$LT$alloc..vec..into_iter..IntoIter$LT$alloc..string..String$GT$$C$alloc..vec..into_iter..IntoIter$LT$u64$GT$$GT$$GT$17h*
.text._ZN4core3ptr174drop_in_place$LT$core..iter..adapters..zip..Zip$LT$alloc..vec..into_iter..IntoIter$LT$u32$GT$$C$alloc..vec..into_iter..IntoIter$LT$core..option..Option$LT$u32$GT$$GT$$GT$$GT$17h* .rodata._ZN4core3ptr174drop_in_place$LT$core..iter..adapters..zip..Zip$LT$alloc..vec..into_iter..IntoIter$LT$u32$GT$$C$alloc..vec..into_iter..IntoIter$LT$core..option..Option$LT$u32$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr358drop_in_place$LT$core..iter..adapters..zip..Zip$LT$core..iter..adapters..zip..Zip$LT$alloc..vec..into_iter..IntoIter$LT$u32$GT$$C$alloc..vec..into_iter..IntoIter$LT$alloc..string..String$GT$$GT$$C$core..iter..adapters..zip..Zip$LT$alloc..vec..into_iter..IntoIter$LT$u32$GT$$C$alloc..vec..into_iter..IntoIter$LT$core..option..Option$LT$u32$GT$$GT$$GT$$GT$$GT$17h* .rodata._ZN4core3ptr358drop_in_place$LT$core..iter..adapters..zip..Zip$LT$core..iter..adapters..zip..Zip$LT$alloc..vec..into_iter..IntoIter$LT$u32$GT$$C$alloc..vec..into_iter..IntoIter$LT$alloc..string..String$GT$$GT$$C$core..iter..adapters..zip..Zip$LT$alloc..vec..into_iter..IntoIter$LT$u32$GT$$C$alloc..vec..into_iter..IntoIter$LT$core..option..Option$LT$u32$GT$$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$proto..query..Request$GT$17h* .rodata._ZN4core3ptr42drop_in_place$LT$proto..query..Request$GT$17h*
.text._ZN4core3ptr46drop_in_place$LT$proto..control..J*17hbf2450f1d963e32cE* .rodata._ZN4core3ptr46drop_in_place$LT$proto..control..J*17hbf2450f1d963e32cE*
.text._ZN4core3ptr46drop_in_place$LT$proto..control..J*17hc5ce0b1362e7600bE* .rodata._ZN4core3ptr46drop_in_place$LT$proto..control..J*17hc5ce0b1362e7600bE*
.text._ZN4core3ptr47drop_in_place$LT$trestle..query..cell..Cell$GT$17h* .rodata._ZN4core3ptr47drop_in_place$LT$trestle..query..cell..Cell$GT$17h*
.text._ZN4core3ptr48drop_in_place$LT$proto..query..job..JobQuery$GT$17h* .rodata._ZN4core3ptr48drop_in_place$LT$proto..query..job..JobQuery$GT$17h*
.text._ZN4core3ptr56drop_in_place$LT$trestle..query..squeue..row..Common$GT$17h* .rodata._ZN4core3ptr56drop_in_place$LT$trestle..query..squeue..row..Common$GT$17h*
.text._ZN4core3ptr56drop_in_place$LT$trestle..query..squeue..row..JobRow$GT$17h* .rodata._ZN4core3ptr56drop_in_place$LT$trestle..query..squeue..row..JobRow$GT$17h*
.text._ZN4core3ptr64drop_in_place$LT$alloc..vec..Vec$LT$proto..job..JobState$GT$$GT$17h* .rodata._ZN4core3ptr64drop_in_place$LT$alloc..vec..Vec$LT$proto..job..JobState$GT$$GT$17h*
.text._ZN4core3ptr66drop_in_place$LT$alloc..vec..Vec$LT$proto..control..Target$GT$$GT$17h* .rodata._ZN4core3ptr66drop_in_place$LT$alloc..vec..Vec$LT$proto..control..Target$GT$$GT$17h*
.text._ZN4core3ptr70drop_in_place$LT$alloc..vec..Vec$LT$trestle..query..cell..Cell$GT$$GT$17h* .rodata._ZN4core3ptr70drop_in_place$LT$alloc..vec..Vec$LT$trestle..query..cell..Cell$GT$$GT$17h*
.text._ZN4core3ptr73drop_in_place$LT$alloc..boxed..Box$LT$proto..query..job..JobQuery$GT$$GT$17h* .rodata._ZN4core3ptr73drop_in_place$LT$alloc..boxed..Box$LT$proto..query..job..JobQuery$GT$$GT$17h*
.text._ZN4core3ptr79drop_in_place$LT$alloc..vec..Vec$LT$trestle..query..squeue..row..JobRow$GT$$GT$17h* .rodata._ZN4core3ptr79drop_in_place$LT$alloc..vec..Vec$LT$trestle..query..squeue..row..JobRow$GT$$GT$17h*
.text._ZN4core3ptr83drop_in_place$LT$core..cell..once..OnceCell$LT$jiff..tz..timezone..TimeZone$GT$$GT$17h* .rodata._ZN4core3ptr83drop_in_place$LT$core..cell..once..OnceCell$LT$jiff..tz..timezone..TimeZone$GT$$GT$17h*
.text._ZN4core3str21_$LT$impl$u20$str$GT$18trim_start_*17h466a8302982fd01fE* .rodata._ZN4core3str21_$LT$impl$u20$str$GT$18trim_start_*17h466a8302982fd01fE*
.text._ZN4core5slice4sort6shared5pivot11median3_rec*17h4d02fab606f83ff6E* .rodata._ZN4core5slice4sort6shared5pivot11median3_rec*17h4d02fab606f83ff6E*
.text._ZN4core5slice4sort6shared9smallsort11insert_tai*17h2deebb25bdaaf7d1E* .rodata._ZN4core5slice4sort6shared9smallsort11insert_tai*17h2deebb25bdaaf7d1E*
.text._ZN4core5slice4sort6stable14driftsort_main*17h123463034e99db54E* .rodata._ZN4core5slice4sort6stable14driftsort_main*17h123463034e99db54E*
.text._ZN4core5slice4sort6stable14driftsort_main*17hdc1ee4b13efbb774E* .rodata._ZN4core5slice4sort6stable14driftsort_main*17hdc1ee4b13efbb774E*
.text._ZN4core5slice4sort6stable5drift4sort*17h2d19e5c80dbccb29E* .rodata._ZN4core5slice4sort6stable5drift4sort*17h2d19e5c80dbccb29E*
.text._ZN4core5slice4sort6stable5drift4sort*17hb5e052037e462df1E* .rodata._ZN4core5slice4sort6stable5drift4sort*17hb5e052037e462df1E*
.text._ZN4core5slice4sort6stable9quicksort9quicksort*17ha15319fc2e22ce59E* .rodata._ZN4core5slice4sort6stable9quicksort9quicksort*17ha15319fc2e22ce59E*
.text._ZN4jiff9timestamp9Timestamp3now17h* .rodata._ZN4jiff9timestamp9Timestamp3now17h*
.text._ZN5alloc2rc15Rc$LT$T$C$A$GT$9drop_slow17h* .rodata._ZN5alloc2rc15Rc$LT$T$C$A$GT$9drop_slow17h*
.text._ZN5alloc3vec9from_elem*17hd0e9e214612b5be2E* .rodata._ZN5alloc3vec9from_elem*17hd0e9e214612b5be2E*
.text._ZN5alloc3vec9from_elem*17hf02af049a3ce12c0E* .rodata._ZN5alloc3vec9from_elem*17hf02af049a3ce12c0E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h08be033797386e5cE* .rodata._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h08be033797386e5cE*
.text._ZN5proto3job1_77_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$proto..job..JobState$GT$9serialize17h* .rodata._ZN5proto3job1_77_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$proto..job..JobState$GT$9serialize17h*
.text._ZN66_$LT$proto..query..job..JobQuery$u20$as$u20$core..clone..Clone$GT$5clone17h* .rodata._ZN66_$LT$proto..query..job..JobQuery$u20$as$u20$core..clone..Clone$GT$5clone17h*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h52a6a3b17cfef13dE* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h52a6a3b17cfef13dE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h739a275efbe0ea96E* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h739a275efbe0ea96E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17ha6f90290574ecb84E* .rodata._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17ha6f90290574ecb84E*
.text._ZN67_$LT$trestle..text..time..Compact$u20$as$u20$core..fmt..Display$GT$3fmt17h* .rodata._ZN67_$LT$trestle..text..time..Compact$u20$as$u20$core..fmt..Display$GT$3fmt17h*
.text._ZN69_$LT$proto..control..Target$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h* .rodata._ZN69_$LT$proto..control..Target$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h8d53b4d827dff22fE* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h8d53b4d827dff22fE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hc1c6bfc5fdd56365E* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hc1c6bfc5fdd56365E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hddc224793eebaf71E* .rodata._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hddc224793eebaf71E*
.text._ZN72_$LT$proto..control..JobFilter$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h* .rodata._ZN72_$LT$proto..control..JobFilter$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN7trestle4text4time5Clock16from_environment17h* .rodata._ZN7trestle4text4time5Clock16from_environment17h*
.text._ZN7trestle4text6output6Output5flush17h* .rodata._ZN7trestle4text6output6Output5flush17h*
.text._ZN7trestle4text6output6Output6finish17h* .rodata._ZN7trestle4text6output6Output6finish17h*
.text._ZN7trestle4text6output6Output8end_line17h* .rodata._ZN7trestle4text6output6Output8end_line17h*
.text._ZN7trestle4text7columns3pad17h* .rodata._ZN7trestle4text7columns3pad17h*
.text._ZN7trestle4text7columns6Column3fit17h* .rodata._ZN7trestle4text7columns6Column3fit17h*
.text._ZN7trestle5query10controller10Controller4jobs17h* .rodata._ZN7trestle5query10controller10Controller4jobs17h*
.text._ZN7trestle5query10controller10Controller4jobs28_$u7b$$u7b$closure$u7d$$u7d$17h* .rodata._ZN7trestle5query10controller10Controller4jobs28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN7trestle5query4cell4Cell4rank17h* .rodata._ZN7trestle5query4cell4Cell4rank17h*
.text._ZN7trestle5query4cell4Cell4show17h* .rodata._ZN7trestle5query4cell4Cell4show17h*
.text._ZN7trestle5query4cell4Cell7compare17h* .rodata._ZN7trestle5query4cell4Cell7compare17h*
.text._ZN7trestle5query6format11take_column17h* .rodata._ZN7trestle5query6format11take_column17h*
.text._ZN7trestle5query6format14Field$LT$R$GT$5named17h* .rodata._ZN7trestle5query6format14Field$LT$R$GT$5named17h*
.text._ZN7trestle5query6format14Field$LT$R$GT$6letter17h* .rodata._ZN7trestle5query6format14Field$LT$R$GT$6letter17h*
.text._ZN7trestle5query6format15Layout$LT$R$GT$12push_literal17h* .rodata._ZN7trestle5query6format15Layout$LT$R$GT$12push_literal17h*
.text._ZN7trestle5query6format15Layout$LT$R$GT$5short*17h084091e06ad773f4E* .rodata._ZN7trestle5query6format15Layout$LT$R$GT$5short*17h084091e06ad773f4E*
.text._ZN7trestle5query6squeue3row6Common3new17h* .rodata._ZN7trestle5query6squeue3row6Common3new17h*
.text._ZN7trestle5query6squeue3run17h* .rodata._ZN7trestle5query6squeue3run17h*
.text._ZN7trestle5query6squeue4jobs53_$LT$impl$u20$trestle..query..squeue..row..JobRow$GT$14priority_order17h* .rodata._ZN7trestle5query6squeue4jobs53_$LT$impl$u20$trestle..query..squeue..row..JobRow$GT$14priority_order17h*
.text._ZN7trestle5query6squeue4jobs53_$LT$impl$u20$trestle..query..squeue..row..JobRow$GT$15nodes_or_reason17h* .rodata._ZN7trestle5query6squeue4jobs53_$LT$impl$u20$trestle..query..squeue..row..JobRow$GT$15nodes_or_reason17h*
.text._ZN7trestle5query6squeue4jobs53_$LT$impl$u20$trestle..query..squeue..row..JobRow$GT$7id_cell17h* .rodata._ZN7trestle5query6squeue4jobs53_$LT$impl$u20$trestle..query..squeue..row..JobRow$GT$7id_cell17h*
.text._ZN7trestle5query6squeue4load17h* .rodata._ZN7trestle5query6squeue4load17h*
.text._ZN7trestle5query6squeue9list_jobs17h* .rodata._ZN7trestle5query6squeue9list_jobs17h*
.text._ZN7trestle5query7listing15refuse_operands17h* .rodata._ZN7trestle5query7listing15refuse_operands17h*
.text._ZN7trestle5query7listing5items17h* .rodata._ZN7trestle5query7listing5items17h*
.text._ZN7trestle5query7listing7setting17h* .rodata._ZN7trestle5query7listing7setting17h*
.text._ZN7trestle5query7listing8variable17h* .rodata._ZN7trestle5query7listing8variable17h*
.text._ZN7trestle5query7listing9wants_all17h* .rodata._ZN7trestle5query7listing9wants_all17h*
.text._ZN7trestle5query8document6Syntax2of17h* .rodata._ZN7trestle5query8document6Syntax2of17h*
.text._ZN7trestle5query9selection5whole17h* .rodata._ZN7trestle5query9selection5whole17h*
.text._ZN7trestle5query9selection6target17h* .rodata._ZN7trestle5query9selection6target17h*
.text._ZN7trestle7options4Args4text17h* .rodata._ZN7trestle7options4Args4text17h*
.text._ZN7trestle7options4Args6number17h* .rodata._ZN7trestle7options4Args6number17h*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h2a4b747334e5198dE* .rodata._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h2a4b747334e5198dE*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17hfdd30e49b3cc8922E* .rodata._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17hfdd30e49b3cc8922E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h05b827692c80eeeeE* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h05b827692c80eeeeE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h892f0733eefadffaE* .rodata._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h892f0733eefadffaE*
.text._ZN90_$LT$core..str..iter..Split$LT$P$GT$$u20$as*17ha26a8e620b401a0bE* .rodata._ZN90_$LT$core..str..iter..Split$LT$P$GT$$u20$as*17ha26a8e620b401a0bE*
.text._ZN92_$LT$core..result..Result$LT$T$C$E$GT$$u20$as$u20$jiff..error..ErrorContext$LT$T$C$E$GT$$GT$7context17h* .rodata._ZN92_$LT$core..result..Result$LT$T$C$E$GT$$u20$as$u20$jiff..error..ErrorContext$LT$T$C$E$GT$$GT$7context17h*
.text._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hf3c203be220cd8c9E* .rodata._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hf3c203be220cd8c9E*
.text._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17h2196209c10cc4f31E* .rodata._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17h2196209c10cc4f31E*
.text._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17hf6f7a977cff2b35fE* .rodata._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17hf6f7a977cff2b35fE*
.text._ZN98_$LT$jiff..timestamp..Timestamp$u20$as$u20$core..convert..TryFrom$LT$std..time..SystemTime$GT$$GT$8try_from17h* .rodata._ZN98_$LT$jiff..timestamp..Timestamp$u20$as$u20$core..convert..TryFrom$LT$std..time..SystemTime$GT$$GT$8try_from17h*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h18b7ccd11788785fE* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h18b7ccd11788785fE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h5fccc87c383701b6E* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h5fccc87c383701b6E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hc41d85776c8578bdE* .rodata._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hc41d85776c8578bdE*
.text._ZN9rmp_serde6decode7any_num*17h623774a0aa0735f0E* .rodata._ZN9rmp_serde6decode7any_num*17h623774a0aa0735f0E*
.text._ZN9rmp_serde6decode7any_num*17h800eb1210a5c54ccE* .rodata._ZN9rmp_serde6decode7any_num*17h800eb1210a5c54ccE*
)
/* slurmstepd */
*(
.text._RINvNtCs*_3std2io19default_read_to_endNtNtB4_2fs4FileEB4_*
.text._RINvNtCs*_3std2io19default_read_to_endRNtNtB4_2fs4FileEB4_*
.text._RINvNvNtCs*_3std2io19default_read_to_end16small_probe_readNtNtB6_2fs4FileEB6_*
.text._RINvNvNtCs*_3std2io19default_read_to_end16small_probe_readRNtNtB6_2fs4FileEB6_*
.text._RNvMsC_NtCs*_3std2fsNtB5_8DirEntry9file_name*
.text._RNvMsC_NtCs*_3std2fsNtB5_8DirEntry9file_type*
.text._RNvMsk_NtNtNtCs*_4core3fmt3num3impj4__fmt*
.text._RNvMsn_NtCs*_5alloc4syncINtB5_3ArcNtNtNtNtCs*_3std3sys2fs4unix12InnerReadDirE9drop_slowBO_*
.text._RNvNtCs*_3std2fs24buffer_capacity_required*
.text._RNvNtNtCs*_3std3sys2fs8read_dir*
.text._RNvNtNtNtCs*_3std3sys4pipe4unix4pipe*
.text._RNvNtNtNtNtCs*_3std3sys12thread_local11destructors10linux_like8register*
.text._RNvNvNtCs*_3std2fs4read5inner*
.text._RNvXNtNtNtCs*_4core3fmt3num3imphNtB6_7Display3fmt*
.text._RNvXs2_NtNtCs*_4core3net7ip_addrNtB5_6IpAddrNtNtB9_3fmt7Display3fmt*
.text._RNvXs5_NtNtCs*_3std2io4pipeNtB5_10PipeReaderNtB7_4Read4read*
.text._RNvXs6_NtNtCs*_4core3net7ip_addrNtB5_8Ipv4AddrNtNtB9_3fmt7Display3fmt*
.text._RNvXsB_NtCs*_3std2fsNtB5_7ReadDirNtNtNtNtCs*_4core4iter6traits8iterator8Iterator4next*
.text._RNvXsZ_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core3fmt5Write10write_char*
.text._RNvXsa_NtCs*_3std2fsNtB5_4FileNtNtB7_2io4Read11read_to_end*
.text._RNvXsc_NtNtNtCs*_3std3sys2fs4unixNtB5_9DirStreamNtNtNtCs*_4core3ops4drop4Drop4drop*
.text._RNvXss_NtNtCs*_4core3fmt3nummNtB7_5Octal3fmt*
.text._RNvXss_NtNtCs*_4core3str4iterNtB5_5LinesNtNtNtNtB9_4iter6traits8iterator8Iterator4next*
.text._RNvXsw_NtNtCs*_5alloc3ffi5c_strNtNtNtCs*_4core3ffi5c_str4CStrNtNtB9_6borrow7ToOwned8to_owned*
.text._ZN100_$LT$rmp_serde..encode..Compound$LT$W$C$C$*17h93a64e0b42861ce1E*
.text._ZN100_$LT$rmp_serde..encode..Compound$LT$W$C$C$*17hb7ff799b0da77fe2E*
.text._ZN100_$LT$rmp_serde..encode..Compound$LT$W$C$C$*17hbe207b765431cfe2E*
.text._ZN100_$LT$rmp_serde..encode..Compound$LT$W$C$C$*17hec107c1675754bccE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hd55247cfa22ffbafE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hfffe0530b6c90e01E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serializer$LT$W$C$C$GT$$u20$as$u20$serde_core..ser..Serializer$GT$16serialize_struct17h*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serializer$LT$W$C$C$GT$$u20$as$u20$serde_core..ser..Serializer$GT$24serialize_struct_variant17h*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h3e7d0e648fbe55f5E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h8be5e39bac9dd8faE*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h9c2b1c09bba99491E*
.text._ZN104_$LT$alloc..collections..btree..set..Iter$LT$T$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deserializer$LT$R$C$C$GT$$u20$as$u20$serde_core..de..Deserializer$GT$15deserialize_u3217h*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deserializer$LT$R$C$C$GT$$u20$as$u20$serde_core..de..Deserializer$GT$15deserialize_u6417h*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deserializer$LT$R$C$C$GT$$u20$as$u20$serde_core..de..Deserializer$GT$18deserialize_option17h*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17hb59e2419de04ceb2E*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17h5b85af4d174a32a4E*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17h9023008c00390326E*
.text._ZN10serde_core2de11Deserialize20deserialize_in_*17h6769875c8cbea0dbE*
.text._ZN10serde_core2de5impls62_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$bool$GT$11deserialize17h*
.text._ZN10serde_core2de5impls79_$LT$impl$u20$serde_co*17hbc8b4ce73f320f2fE*
.text._ZN10serde_core2de5impls82_$LT$impl$u20$serde_co*17h0c3dcd5b8df4047aE*
.text._ZN10serde_core2de5impls82_$LT$impl$u20$serde_co*17h1cd532180af73e73E*
.text._ZN10serde_core2de5impls82_$LT$impl$u20$serde_co*17h338fdfa675cbbe1aE*
.text._ZN10serde_core2de5impls82_$LT$impl$u20$serde_co*17h646681087e085191E*
.text._ZN10serde_core2de5impls82_$LT$impl$u20$serde_co*17h6e016ffa313c5335E*
.text._ZN10serde_core2de5impls82_$LT$impl$u20$serde_co*17h9f45bfc34099d188E*
.text._ZN10serde_core2de5impls82_$LT$impl$u20$serde_co*17hdb3d1db368c88cd4E*
.text._ZN10serde_core2de5impls82_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$alloc..vec..Vec$LT$T$GT$$GT$20deserialize_in_place17h*
.text._ZN10serde_core2de5impls87_$LT$impl$u20$serde_co*17h08baa39f34bb7ae7E*
.text._ZN10serde_core2de5impls87_$LT$impl$u20$serde_co*17ha08a1e069a287f49E*
.text._ZN10serde_core2de5impls87_$LT$impl$u20$serde_co*17hc0f20b0083e0e024E*
.text._ZN10serde_core2de5impls87_$LT$impl$u20$serde_co*17hdd37bf9f9d06f653E*
.text._ZN111_$LT$alloc..collections..btree..map..IterMut$LT$K$C$V$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN123_$LT$alloc..collections..btree..map..Iter$LT$K$C$V$GT$$u20$as$u20$core..iter..traits..double_ended..DoubleEndedIterator$GT$9next_back17h*
.text._ZN143_$LT$$LT$proto..node..StartStep$u20$as$u20*17h6ee64d2782a33738E*
.text._ZN150_$LT$$LT$proto..stream..launch..Launch$u20$as$u20$serde_core..de..Deserialize$GT$..deserialize_in_place..Fields$u20$as$u20$serde_core..de..Visitor$GT$9visit_map17h*
.text._ZN169_$LT$proto..stream.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..stream..ToStep$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN182_$LT$serde_core..de..impls..$LT$impl$u20$s*17hc0fee6a6092c4f29E*
.text._ZN3nix3sys5prctl19set_child_subreaper17h*
.text._ZN3nix3sys6signal6SigSet12thread_block17h*
.text._ZN3nix3sys6socket10socketpair17h*
.text._ZN3nix3sys6socket7recvmsg17h*
.text._ZN3nix3sys6socket7sendmsg17h*
.text._ZN3nix3sys8signalfd8SignalFd10with_flags17h*
.text._ZN3nix3sys8signalfd8SignalFd11read_signal17h*
.text._ZN3nix4poll4poll17h*
.text._ZN3nix5fcntl5fcntl17h*
.text._ZN3nix6unistd7sysconf17h*
.text._ZN3rmp6decode13marker_to_len17h*
.text._ZN3rmp6encode12write_marker17h*
.text._ZN3rmp6encode3str9write_str*17h100540d58ef659c7E*
.text._ZN3rmp6encode3str9write_str*17h2102d2b8ef277b9cE*
.text._ZN3rmp6encode4sint10write_sint*17h13b63eb540627c9bE*
.text._ZN3rmp6encode4uint10write_uint17h*
.text._ZN3rmp6encode4uint9write_u1617h*
.text._ZN3rmp6encode4uint9write_u3217h*
.text._ZN3rmp6marker6Marker5to_u817h*
.text._ZN3std2fs4File4open17h*
.text._ZN3std2fs4read17h*
.text._ZN3std2io4Seek6rewind17h*
.text._ZN3std3sys12thread_local6native4lazy20Storage$L*17hba0840d18de68333E*
.text._ZN3std4sync4once4Once15call_once_force28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN3std4sync9once_lock17OnceLock$LT$T$GT$10initialize17h*
.text._ZN3std5panic12catch_unwind*17h4b0215811c3fd06fE*
.text._ZN3std6thread5local44LocalKey$LT$core..cell..RefCell$LT$T$GT$$GT$15with_borrow_mut17h*
.text._ZN45_$LT$T$u20$as$u20$alloc..string..ToString$GT$9to_string17h*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h198a73da9bfcf088E*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h661322736edc1aeaE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h6895a7b210bdd1deE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h76dbd1f9aa181d7aE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17he54573a33b92b95eE*
.text._ZN4core3ops8function6FnOnce9call_once*17h002644bd7596b806E*
.text._ZN4core3ptr102drop_in_place$LT$$LP$alloc..string..String$C$core..option..Option$LT$alloc..string..String$GT$$RP$$GT$17h*
.text._ZN4core3ptr102drop_in_place$LT$alloc..vec..Vec$LT$$LP$alloc..string..String$C$alloc..vec..Vec$LT$u32$GT$$RP$$GT$$GT$17h*
.text._ZN4core3ptr107drop_in_place$LT$alloc..collections..vec_deque..VecDeque$LT$$LP$usize$C$proto..stream..FromStep$RP$$GT$$GT$17h*
.text._ZN4core3ptr114drop_in_place$LT$std..sync..poison..rwlock..RwLockWriteGuard$LT$jiff..tz..db..zoneinfo..inner..CachedZones$GT$$GT$17h*
.text._ZN4core3ptr121drop_in_place$LT$alloc..vec..Vec$LT$$LP$alloc..string..String$C$core..option..Option$LT$proto..ids..Bytes$GT$$RP$$GT$$GT$17h*
.text._ZN4core3ptr124drop_in_place$LT$core..result..Result$LT$slurmd..packet..Packet$LT$slurmd..plan..Failure$GT$$C$std..io..error..Error$GT$$GT$17h*
.text._ZN4core3ptr205drop_in_place$LT$$LT$alloc..collections..vec_deque..drain..Drain$LT$T$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$..drop..DropGuard$LT$$LP$u64$C$alloc..vec..Vec$LT$u8$GT$$RP$$C$alloc..alloc..Global$GT$$GT$17h*
.text._ZN4core3ptr385drop_in_place$LT$core..iter..adapters..filter_map..FilterMap$LT$core..iter..adapters..filter_map..FilterMap$LT$core..iter..adapters..flatten..Flatten$LT$core..iter..adapters..flatten..Flatten$LT$core..result..IntoIter$LT$std..fs..ReadDir$GT$$GT$$GT$$C$slurmd..processes..Table..read..$u7b$$u7b$closure$u7d$$u7d$$GT$$C$slurmd..processes..Table..read..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr38drop_in_place$LT$std..fs..DirEntry$GT$17h*
.text._ZN4core3ptr39drop_in_place$LT$proto..step..Usage$GT$17h*
.text._ZN4core3ptr39drop_in_place$LT$slurmd..plan..Plan$GT$17h*
.text._ZN4core3ptr39drop_in_place$LT$slurmd..plan..User$GT$17h*
.text._ZN4core3ptr41drop_in_place$LT$gres..error..Invalid$GT$17h*
.text._ZN4core3ptr41drop_in_place$LT$proto..node..StepEnd$GT$17h*
.text._ZN4core3ptr41drop_in_place$LT$slurmd..plan..Report$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$proto..stream..To*17hcf0585f9b2c3d19aE*
.text._ZN4core3ptr42drop_in_place$LT$std..io..error..Error$GT$17h*
.text._ZN4core3ptr43drop_in_place$LT$proto..node..JobOnNode$GT$17h*
.text._ZN4core3ptr43drop_in_place$LT$proto..node..Star*17h9f80cbc76332b6a8E*
.text._ZN4core3ptr43drop_in_place$LT$proto..node..TaskShare$GT$17h*
.text._ZN4core3ptr43drop_in_place$LT$slurmd..plan..Settings$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$proto..stream..FromStep$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$proto..transport..Error$GT$17h*
.text._ZN4core3ptr45drop_in_place$LT$proto..node..DeviceShare$GT$17h*
.text._ZN4core3ptr48drop_in_place$LT$jiff..fmt..strtime..Display$GT$17h*
.text._ZN4core3ptr48drop_in_place$LT$slurmd..confine..cage..Cage$GT$17h*
.text._ZN4core3ptr48drop_in_place$LT$slurmd..devices..grant..Gpu$GT$17h*
.text._ZN4core3ptr48drop_in_place$LT$slurmd..supervisor..Sockets$GT$17h*
.text._ZN4core3ptr49drop_in_place$LT$jiff..tz..timezone..TimeZone$GT$17h*
.text._ZN4core3ptr50drop_in_place$LT$proto..stream..la*17hd582cc6ea591a7d0E*
.text._ZN4core3ptr50drop_in_place$LT$slurmd..confine..entry..Entry$GT$17h*
.text._ZN4core3ptr50drop_in_place$LT$slurmd..devices..grant..Grant$GT$17h*
.text._ZN4core3ptr50drop_in_place$LT$slurmd..supervisor..task..End$GT$17h*
.text._ZN4core3ptr53drop_in_place$LT$slurmd..supervisor..task..Recipe$GT$17h*
.text._ZN4core3ptr53drop_in_place$LT$slurmd..supervisor..task..Wiring$GT$17h*
.text._ZN4core3ptr53drop_in_place$LT$slurmd..supervisor..usage..Meter$GT$17h*
.text._ZN4core3ptr55drop_in_place$LT$slurmd..supervisor..streams..Input$GT$17h*
.text._ZN4core3ptr56drop_in_place$LT$slurmd..supervisor..streams..Output$GT$17h*
.text._ZN4core3ptr57drop_in_place$LT$slurmd..supervisor..clients..Clients$GT$17h*
.text._ZN4core3ptr60drop_in_place$LT$$LP$usize$C$proto..stream..FromStep$RP$$GT$17h*
.text._ZN4core3ptr66drop_in_place$LT$alloc..boxed..Box$LT$proto..node..StepEnd$GT$$GT$17h*
.text._ZN4core3ptr66drop_in_place$LT$alloc..vec..Vec$LT$proto..node..TaskShare$GT$$GT$17h*
.text._ZN4core3ptr68drop_in_place$LT$alloc..vec..Vec$LT$proto..node..DeviceShare$GT$$GT$17h*
.text._ZN4core3ptr68drop_in_place$LT$alloc..vec..Vec$LT$slurmd..supervisor..Task$GT$$GT$17h*
.text._ZN4core3ptr70drop_in_place$LT$$u5b$$LP$usize$C$proto..stream..FromStep$RP$$u5d$$GT$17h*
.text._ZN4core3ptr70drop_in_place$LT$alloc..vec..Vec$LT$alloc..ffi..c_str..CString$GT$$GT$17h*
.text._ZN4core3ptr70drop_in_place$LT$alloc..vec..Vec$LT$proto..device..DeviceUsage$GT$$GT$17h*
.text._ZN4core3ptr71drop_in_place$LT$alloc..vec..Vec$LT$slurmd..devices..grant..Gpu$GT$$GT$17h*
.text._ZN4core3ptr71drop_in_place$LT$alloc..vec..Vec$LT$std..os..fd..owned..OwnedFd$GT$$GT$17h*
.text._ZN4core3ptr72drop_in_place$LT$core..option..Option$LT$proto..node..BatchStart$GT$$GT$17h*
.text._ZN4core3ptr79drop_in_place$LT$$LP$alloc..string..String$C$alloc..vec..Vec$LT$u32$GT$$RP$$GT$17h*
.text._ZN4core3ptr79drop_in_place$LT$alloc..vec..Vec$LT$slurmd..supervisor..streams..Output$GT$$GT$17h*
.text._ZN4core3ptr79drop_in_place$LT$alloc..vec..Vec$LT$slurmd..supervisor..streams..Reader$GT$$GT$17h*
.text._ZN4core3ptr81drop_in_place$LT$core..option..Option$LT$slurmd..confine..binding..Layout$GT$$GT$17h*
.text._ZN4core3ptr82drop_in_place$LT$alloc..vec..Vec$LT$std..os..unix..net..stream..UnixStream$GT$$GT$17h*
.text._ZN4core3ptr84drop_in_place$LT$alloc..vec..Vec$LT$$LP$u32$C$alloc..vec..Vec$LT$u32$GT$$RP$$GT$$GT$17h*
.text._ZN4core3ptr893drop_in_place$LT$core..iter..adapters..filter_map..FilterMap$LT$core..iter..adapters..map..Map$LT$core..iter..adapters..flatten..FlatMap$LT$core..option..Iter$LT$slurmd..confine..cgroup..Cgroup$GT$$C$alloc..vec..Vec$LT$$RF$std..path..Path$GT$$C$slurmd..confine..cgroup..Cgroup..folders$GT$$C$slurmd..confine..entry..Entry..into_cgroups$LT$$RF$std..path..Path$C$core..iter..adapters..flatten..FlatMap$LT$core..option..Iter$LT$slurmd..confine..cgroup..Cgroup$GT$$C$alloc..vec..Vec$LT$$RF$std..path..Path$GT$$C$slurmd..confine..cgroup..Cgroup..folders$GT$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$$C$slurmd..confine..entry..Entry..into_cgroups$LT$$RF$std..path..Path$C$core..iter..adapters..flatten..FlatMap$LT$core..option..Iter$LT$slurmd..confine..cgroup..Cgroup$GT$$C$alloc..vec..Vec$LT$$RF$std..path..Path$GT$$C$slurmd..confine..cgroup..Cgroup..folders$GT$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3str21_$LT$impl$u20$str$GT$5rfind17h*
.text._ZN4core3str7pattern14TwoWaySearcher9next_back17h*
.text._ZN4core5slice4sort6shared5pivot11median3_rec*17hf921af9ff0fb11c9E*
.text._ZN4core5slice4sort6shared9smallsort12sort8_stab*17h2775b027ac36d98aE*
.text._ZN4core5slice4sort6stable14driftsort_main*17hfe639b6018b9f43eE*
.text._ZN4core5slice4sort6stable5drift4sort*17h30706922cd604ec5E*
.text._ZN4core5slice4sort6stable9quicksort9quicksort*17h568e9ab0b84bcd0cE*
.text._ZN4jiff2tz2db16TimeZoneDatabase3get17h*
.text._ZN4jiff2tz2db16TimeZoneDatabase8from_env17h*
.text._ZN4jiff2tz2db8zoneinfo5inner4walk17h*
.text._ZN4jiff2tz2db8zoneinfo5inner8Database8from_dir17h*
.text._ZN4jiff2tz6system3get17h*
.text._ZN4jiff3fmt6buffer14BorrowedWriter14write_int_pad217h*
.text._ZN4jiff3fmt6buffer14BorrowedWriter14write_int_pad417h*
.text._ZN4jiff3fmt6buffer14BorrowedWriter16write_ascii_char17h*
.text._ZN4jiff3fmt7strtime7printer18Formatter$LT$L$GT$10format_one17h*
.text._ZN4jiff3fmt7strtime7printer18Formatter$LT$L$GT$6format17h*
.text._ZN53_$LT$proto..stream..ToStep$u20$as$u20$proto..Wire$GT$6decode17h*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h2ead21443569549eE*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h499b0d71c0d799f5E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h6c6345b3c0455836E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17hbf73d8850afc724cE*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$C$V$C$A$GT$12contains_key17h*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$C$V$C$A$GT$12remove_entry17h*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$C$V$C$A$GT$7get_mut17h*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h5b26191ffe8332b6E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17hcd7f7c1ae3eef82fE*
.text._ZN5alloc11collections5btree3map5entry22Entry$LT*17h33147037dcde743fE*
.text._ZN5alloc11collections5btree4node125NodeRef$LT$a*17h9f7c95b06ff314d6E*
.text._ZN5alloc11collections5btree4node125NodeRef$LT$a*17hcc5214e6a5567ce2E*
.text._ZN5alloc11collections5btree4node210Handle$LT$al*17h685f33a91118ad4cE*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17hb65abb7407919ee5E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17hdd757f3671a72a29E*
.text._ZN5alloc11collections5btree8navigate39LazyLeafRange$LT$BorrowType$C$K$C$V$GT$10init_front17h*
.text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$*17he4d550638b2029beE*
.text._ZN5alloc2rc15Rc$LT$T$C$A$GT$9drop_slow17h*
.text._ZN5alloc3str17join_generic_copy*17hea70797761b6da9fE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h16928548c5494978E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h5245f3b0798e0ef6E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h63d35a954d74fe1dE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h71607e373042a143E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h8608362bbf7a5307E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17hbf9f59f67a581e39E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h0e7cbce85c46abdbE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h5593f4d773c22cf5E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h8c0b94c1f0ecaad4E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17hede2fa5eaea08759E*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17h306fd698750937d3E*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$7reserve2*17h67d7e6a779f9a4caE*
.text._ZN5proto3ids1_75_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..ids..Bytes$GT$11deserialize17h*
.text._ZN5proto6fields10is_default*17h4240912a2b12b74dE*
.text._ZN5proto6stream7pattern9FileNames6expand17h*
.text._ZN5proto9transport6frames8Outgoing4push28_$u7b$*17h7a0dbbfcbba0942fE*
.text._ZN5proto9transport7channel7Channel4take17h*
.text._ZN63_$LT$proto..job..Exit$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN65_$LT$proto..ids..JobKey$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN65_$LT$proto..step..Usage$u20$as$u20$serde_co*17ha72a39b0ce79702eE*
.text._ZN65_$LT$proto..step..Usage$u20$as$u20$serde_co*17hb4405d5ed9f167f7E*
.text._ZN66_$LT$jiff..fmt..strtime..Display$u20$as$u20$core..fmt..Display$GT$3fmt17h*
.text._ZN66_$LT$proto..ids..StepKey$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hea0c4ab828868aaeE*
.text._ZN68_$LT$jiff..fmt..StdFmtWrite$LT$W$GT$$u20$as$u20$jiff..fmt..Write$GT$9write_str17h*
.text._ZN6slurmd10supervisor10Supervisor10has_helper17h*
.text._ZN6slurmd10supervisor10Supervisor3run17h*
.text._ZN6slurmd10supervisor10Supervisor6report17h*
.text._ZN6slurmd10supervisor10Supervisor9clear_out28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd10supervisor11environment3set17h*
.text._ZN6slurmd10supervisor5usage5Meter4with17h*
.text._ZN6slurmd10supervisor6events48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$11hear_client17h*
.text._ZN6slurmd10supervisor6events48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$4turn17h*
.text._ZN6slurmd10supervisor6events48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$5flush17h*
.text._ZN6slurmd10supervisor6events48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$8hear_mpi17h*
.text._ZN6slurmd10supervisor6launch48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$11check_start17h*
.text._ZN6slurmd10supervisor6launch48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$11wire_output17h*
.text._ZN6slurmd10supervisor6launch48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$4pipe17h*
.text._ZN6slurmd10supervisor6launch48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$6recipe17h*
.text._ZN6slurmd10supervisor6launch48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$7path_of17h*
.text._ZN6slurmd10supervisor7clients7Clients11dismiss_all17h*
.text._ZN6slurmd10supervisor7clients7Clients13gather_writes17h*
.text._ZN6slurmd10supervisor7clients7Clients4send17h*
.text._ZN6slurmd10supervisor7clients7Clients5flush17h*
.text._ZN6slurmd10supervisor7clients7Clients6remove17h*
.text._ZN6slurmd10supervisor7clients7Clients7backlog17h*
.text._ZN6slurmd10supervisor7clients7Clients7dismiss17h*
.text._ZN6slurmd10supervisor7clients7Clients9broadcast17h*
.text._ZN6slurmd10supervisor7streams5Input10add_reader17h*
.text._ZN6slurmd10supervisor7streams6Output4pass17h*
.text._ZN6slurmd10supervisor7streams6Output4read17h*
.text._ZN6slurmd10supervisor7streams6Output5drain17h*
.text._ZN6slurmd10supervisor7streams6Reader4feed17h*
.text._ZN6slurmd10supervisor8tracking48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$11plan_sample17h*
.text._ZN6slurmd10supervisor8tracking48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$16drain_outputs_of17h*
.text._ZN6slurmd10supervisor8tracking48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$6notice17h*
.text._ZN6slurmd10supervisor8tracking48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$6resume17h*
.text._ZN6slurmd10supervisor8tracking48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$6sample17h*
.text._ZN6slurmd10supervisor8tracking48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$8run_kill17h*
.text._ZN6slurmd10supervisor8tracking48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$9processes17h*
.text._ZN6slurmd10supervisor8tracking48_$LT$impl$u20$slurmd..supervisor..Supervisor$GT$9terminate17h*
.text._ZN6slurmd4plan1_76_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$slurmd..plan..User$GT$11deserialize17h*
.text._ZN6slurmd6packet12receive_into17h*
.text._ZN6slurmd6packet4send17h*
.text._ZN6slurmd7confine4cage4Cage13out_of_memory17h*
.text._ZN6slurmd7confine4cage4Cage7measure17h*
.text._ZN6slurmd7devices5grant1_87_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$slurmd..devices..grant..Grant$GT$11deserialize17h*
.text._ZN6slurmd7devices5grant3set17h*
.text._ZN6slurmd7devices5grant5Grant13set_variables17h*
.text._ZN6slurmd7journal1_79_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$slurmd..journal..Entry$GT$9serialize17h*
.text._ZN6slurmd7journal7Journal3add17h*
.text._ZN6slurmd7journal7Journal4read17h*
.text._ZN6slurmd9processes11transferred17h*
.text._ZN6slurmd9processes5Table4read17h*
.text._ZN6slurmd9processes7Process5parse28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd9processes8labelled17h*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h29a5ae1ba623205aE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h2a35567d348b7543E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h2ea165112165b4a2E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h374243142903b146E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h38352cd7cb70eae2E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h6bcdfc2e63d5178cE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h7e1078113cd734f8E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hbe058a03f4767b3bE*
.text._ZN70_$LT$proto..node..StartStep$u20$as$u20$serde_core..de..Deserialize$GT$11deserialize17h*
.text._ZN76_$LT$proto..fields..FieldName$u20$as$u20$se*17h4857e28dc31acaadE*
.text._ZN80_$LT$serde_bytes..bytebuf..ByteBufVisitor$u20$as$u20$serde_core..de..Visitor$GT$11visit_bytes17h*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h1583a9dd4db9c5a8E*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h670d1fbcf74b856cE*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h83da393142bc6449E*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17hb13896c6bf9e3054E*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17hf5417063fbef35e9E*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17hfaaa172bad9d787fE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h8f12af0675516bd6E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17ha70e5c5ac9ef4c48E*
.text._ZN89_$LT$nix..sys..socket..CmsgIterator$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN92_$LT$core..result..Result$LT$T$C$E$GT$$u20$as$u20$jiff..error..ErrorContext$LT$T$C$E$GT$$GT$7context17h*
.text._ZN98_$LT$alloc..collections..vec_deque..drain..Drain$LT$T$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17haaad3a39c28f271dE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h79b713d8205dc5dcE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h82cbd372b8e953b1E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h846fc26d0dfc8529E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17ha468e9453c9fe0afE*
.text._ZN9jiff_core2tz5posix6Parser18parse_abbreviation17h*
.text._ZN9jiff_core2tz5posix6Parser18parse_posix_offset17h*
.text._ZN9jiff_core2tz5posix6Parser21parse_posix_time_zone17h*
.text._ZN9jiff_core2tz5posix6Parser5parse17h*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h2445da3dc7246856E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h27e0a59c69e143c4E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h2f89fcf2b0396a05E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h37483c664aad119dE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h374d851dc09ec398E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h3cc561644616768cE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h433b49c8ab033493E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h503036b69e02bef2E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h55f8d064efed7c01E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h77f753983d3487ddE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h8301352a6068b62fE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hbd6bc7c1d2c93444E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hd46e09cc7838336dE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17he2abbd2043acab47E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hf0804e08bc34683fE*
)
/* slurmd */
*(
.text._RINvNtCs*_4core3ptr13drop_in_placeNtNtNtCs*_3std2io5error5ErrorEBM_*
.text._RINvNtCs*_4core3ptr13drop_in_placeNtNtNtNtNtNtCs*_3std3sys7process4unix6common13cstring_array12CStringArrayEBS_*
.text._RINvNtCs*_4core3ptr13drop_in_placeSINtNtCs*_5alloc5boxed3BoxDINtNtNtB4_3ops8function6FnOnceuEp6OutputuNtNtB4_6marker4SendEL_EECs*_3std*
.text._RINvNtNtNtNtCs*_3std3sys12thread_local6native5eager7destroyINtNtCs*_4core4cell4CellNtNtNtBa_6thread9spawnhook10SpawnHooksEEBa_*
.text._RNvMNtCs*_3std4timeNtB2_7Instant7elapsed*
.text._RNvMNtNtCs*_3std3net3tcpNtB2_9TcpStream15connect_timeout*
.text._RNvMNtNtNtNtCs*_3std3sys4sync5mutex5futexNtB2_5Mutex14lock_contended*
.text._RNvMNtNtNtNtCs*_3std3sys4sync7condvar5futexNtB2_7Condvar12wait_timeout*
.text._RNvMNtNtNtNtCs*_3std3sys7process4unix4unixNtNtB4_6common7Command5spawn*
.text._RNvMs0_NtNtNtCs*_3std3sys6thread4unixNtB5_6Thread3new*
.text._RNvMs0_NtNtNtCs*_3std3sys6thread4unixNtB5_6Thread4join*
.text._RNvMs0_NtNtNtNtCs*_3std2os4unix3net6streamNtB5_10UnixStream9try_clone*
.text._RNvMs0_NtNtNtNtCs*_3std3sys7process4unix6commonNtB5_5Stdio14to_child_stdio*
.text._RNvMs16_NtCs*_3std4pathNtB6_4Path10__ends_with*
.text._RNvMs16_NtCs*_3std4pathNtB6_4Path12__starts_with*
.text._RNvMs16_NtCs*_3std4pathNtB6_4Path15__with_extension*
.text._RNvMs16_NtCs*_3std4pathNtB6_4Path15__with_file_name*
.text._RNvMs2_NtCs*_3std2fsNtB5_4File7set_len*
.text._RNvMs2_NtCs*_3std2fsNtB5_4File8sync_all*
.text._RNvMs3_NtCs*_5alloc3stre18to_ascii_uppercase*
.text._RNvMs3_NtCs*_5alloc7raw_vecINtB5_6RawVecPaE8grow_oneCs*_3std*
.text._RNvMs5_NtCs*_3std4timeNtB5_10SystemTime7elapsed*
.text._RNvMs5_NtNtCs*_3std2io5errorNtB5_5Error4__new*
.text._RNvMs5_NtNtCs*_3std2io5errorNtB5_5Error4kind*
.text._RNvMs7_NtNtCs*_3std3net3tcpNtB5_11TcpListener10local_addr*
.text._RNvMsF_NtCs*_3std2fsNtB5_10DirBuilder7__create*
.text._RNvMsY_NtCs*_3std7processNtB5_5Child8try_wait*
.text._RNvMs_NtNtCs*_3std6thread6threadNtB4_6Thread3new*
.text._RNvMs_NtNtCs*_3std6thread9spawnhookNtB4_15ChildSpawnHooks3run*
.text._RNvMs_NtNtNtCs*_3std2os2fd5ownedNtB4_7OwnedFd9try_clone*
.text._RNvMs_NtNtNtCs*_3std3sys7process3envNtB4_10CommandEnv3set*
.text._RNvMs_NtNtNtNtCs*_3std3sys7process4unix6commonNtB4_7Command3arg*
.text._RNvMs_NtNtNtNtCs*_3std3sys7process4unix6commonNtB4_7Command3cwd*
.text._RNvMs_NtNtNtNtCs*_3std3sys7process4unix6commonNtB4_7Command3new*
.text._RNvMs_NtNtNtNtCs*_3std3sys7process4unix6commonNtB4_7Command9set_arg_0*
.text._RNvMsf_NtNtNtCs*_4core3fmt3num3impy4__fmt*
.text._RNvMsi_NtNtNtCs*_5alloc11collections5btree3mapINtB5_8BTreeMapNtNtNtCs*_3std3ffi6os_str8OsStringB17_E6insertB1d_*
.text._RNvMsi_NtNtNtCs*_5alloc11collections5btree3mapINtB5_8BTreeMapNtNtNtCs*_3std3ffi6os_str8OsStringINtNtCs*_4core6option6OptionB17_EE6insertB1d_*
.text._RNvMsk_NtCs*_3std7processNtB5_7Command5spawn*
.text._RNvMsk_NtCs*_3std7processNtB5_7Command9env_clear*
.text._RNvMsn_NtCs*_5alloc4syncINtB5_3ArcNtNtNtCs*_3std6thread6thread5InnerNtNtBM_5alloc6SystemE9drop_slowBM_*
.text._RNvMsr_NtCs*_3std4pathNtB5_7PathBuf14__set_extension*
.text._RNvMsr_NtCs*_3std4pathNtB5_7PathBuf3pop*
.text._RNvMsz_NtNtNtCs*_5alloc11collections5btree3mapINtB5_8IntoIterNtNtNtCs*_3std3ffi6os_str8OsStringB17_E10dying_nextB1d_*
.text._RNvNtCs*_3std4path18compare_components*
.text._RNvNtNtCs*_3std3sys2fs11remove_file*
.text._RNvNtNtCs*_3std3sys2fs14remove_dir_all*
.text._RNvNtNtCs*_3std3sys2fs16symlink_metadata*
.text._RNvNtNtCs*_3std3sys2fs6rename*
.text._RNvNtNtCs*_3std6thread7current12init_current*
.text._RNvNtNtCs*_3std6thread7current18current_or_unnamed*
.text._RNvNtNtCs*_3std6thread9spawnhook15run_spawn_hooks*
.text._RNvNtNtNtCs*_3std3sys6random5linux19hashmap_random_keys*
.text._RNvNtNtNtNtCs*_3std3sys12thread_local5guard3key6enable*
.text._RNvNtNtNtNtCs*_3std3sys2fs4unix15remove_dir_impl21remove_dir_all_modern*
.text._RNvNtNtNtNtCs*_3std3sys2fs4unix15remove_dir_impl24remove_dir_all_recursive*
.text._RNvNtNtNtNtCs*_3std3sys2io5error4unix17decode_error_kind*
.text._RNvNtNtNtNtCs*_3std3sys3pal4unix2os13glibc_version*
.text._RNvNtNtNtNtNtCs*_3std3sys3pal4unix14stack_overflow3imp12drop_handler*
.text._RNvNvMs0_NtNtNtCs*_3std3sys6thread4unixNtB7_6Thread3new12thread_start*
.text._RNvNvNtCs*_3std2fs14read_to_string5inner*
.text._RNvNvNtCs*_3std2fs5write5inner*
.text._RNvNvNtNtNtNtCs*_3std3sys12thread_local5guard3key6enable3run*
.text._RNvXNtNtCs*_3std6thread9spawnhookNtB2_10SpawnHooksNtNtNtCs*_4core3ops4drop4Drop4drop*
.text._RNvXs0_NtNtCs*_3std2io5stdioNtB5_9StderrRawNtB7_5Write9write_all*
.text._RNvXs1b_NtCs*_3std4pathNtB6_7DisplayNtNtCs*_4core3fmt7Display3fmt*
.text._RNvXs2_NtNtCs*_3std4hash6randomNtB5_13DefaultHasherNtNtCs*_4core4hash6Hasher5write*
.text._RNvXs2_NtNtCs*_4core3num7dec2fltdNtNtNtB9_3str6traits7FromStr8from_str*
.text._RNvXs3_NtCs*_4core4bstrNtB5_7ByteStrNtNtB7_3fmt7Display3fmt*
.text._RNvXs3_NtNtNtNtNtCs*_3std3sys7process4unix6common13cstring_arrayNtB5_12CStringArrayNtNtNtCs*_4core3ops4drop4Drop4drop*
.text._RNvXs7_NtCs*_4core3fmtNtB5_9ArgumentsNtB5_5Debug3fmt*
.text._RNvXs9_NtNtNtCs*_4core3fmt3num3implNtB9_7Display3fmt*
.text._RNvXsP_NtCs*_5alloc6stringNtB5_6StringINtNtCs*_4core7convert4FromINtNtB7_6borrow3CoweEE4from*
.text._RNvXsZ_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core3fmt5Write9write_str*
.text._RNvXs_NtNtCs*_4core3str7patternNtB4_12CharSearcherNtB4_8Searcher10next_match*
.text._RNvXs_NvMs_NtNtCs*_5alloc3ffi5c_strNtB9_7CString3newRShNtB4_11SpecNewImpl13spec_new_impl*
.text._RNvXso_NtNtCs*_3std2io5stdioNtB5_6StderrNtB7_5Write9write_all*
.text._RNvXsq_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core3fmt7Display3fmt*
.text._RNvXst_NtNtCs*_4core3str7patternReNtB5_7Pattern15is_contained_in*
.text._RNvXsu_NtNtCs*_4core3fmt3nummNtB7_8LowerHex3fmt*
.text._ZN100_$LT$rmp_serde..encode..Compound$LT$W$C$C$*17h5735b5e2d54d2000E*
.text._ZN100_$LT$rmp_serde..encode..Compound$LT$W$C$C$*17he22aab81b9add8d9E*
.text._ZN100_$LT$rmp_serde..encode..Compound$LT$W$C$C$*17hf55f8f8ae3813e2dE*
.text._ZN101_$LT$tokio..process..imp..pidfd_reaper..PidfdReaper$LT$W$C$Q$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h0e988edd96309f1aE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h13da6a7952ad377fE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h7738451ec0dc421cE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h8193fa69cce7b3c8E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h8b8e5f1ab3ee7e3cE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h9477784f92413f5cE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h9686d6ff1350633bE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hb7b5aa1787c1ca1bE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hd2e5cf8fe29fdacbE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hd5b0cbf47e77a116E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17he2c9a3800563ab07E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17he90ddfe86faff908E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serializer$LT$W$C$C$GT$$u20$as$u20$serde_core..ser..Serializer$GT$14serialize_bool17h*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serializer$LT$W$C$C$GT$$u20$as$u20$serde_core..ser..Serializer$GT$15serialize_bytes17h*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h0b4481f0d18cef62E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h0bb3588e21a6b2f2E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h4711f2c4ac39831eE*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h477424f821912245E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h4ccd5d85d50c9c8eE*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17hb4fa2e82033ee7a5E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17hbd399673b201e3ebE*
.text._ZN103_$LT$alloc..vec..into_iter..IntoIter$LT$T$*17hab0e2565bbbc6a92E*
.text._ZN104_$LT$core..iter..adapters..cloned..Cloned$*17ha4d06bc61832cab6E*
.text._ZN104_$LT$core..iter..adapters..copied..Copied$*17h2a1ebcc3e368d904E*
.text._ZN104_$LT$core..iter..adapters..copied..Copied$*17h4ad873d16b71695cE*
.text._ZN104_$LT$core..iter..adapters..copied..Copied$*17hd38db6d3521ec7e7E*
.text._ZN104_$LT$core..iter..adapters..copied..Copied$LT$I$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$9size_hint17h*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deseri*17h4cd870811fba9a85E*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deserializer$LT$R$C$C$GT$$u20$as$u20$serde_core..de..Deserializer$GT$14deserialize_u817h*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h051505f76f67f743E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h07b16d432b1b3aebE*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h551a4c565db04617E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h71a0dac6e436481dE*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h939dc3bec88ffe85E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h9423da80325ce2c7E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17ha495d3d793db435eE*
.text._ZN106_$LT$core..iter..adapters..chain..Chain$LT*17h87c1992d4d44b6b4E*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17h14dc64d87686f9aaE*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17h18e80c7b860f2d99E*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17h4e8f61f8f1430fc7E*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h0bebd43a6f4cfba6E*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h0c5cfd362caefd0bE*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h2b1aef5924d3e9feE*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h31a42c0c5e0dfeb9E*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h3cc640117ca65ee3E*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h40037499cc1952dcE*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h5dfc309e16513ac1E*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h609dc4eec7ce4586E*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h6b65911651f22b0dE*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h78accd45f98a269cE*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17h7cba92e6f198b364E*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17ha915bf6909b63f40E*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17hbaa57c84de45c06eE*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17hc47299ca5fdde3e4E*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17hed1d8732a33af681E*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17hf0e185f405e60b6aE*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17hffff55013849a604E*
.text._ZN10serde_core2de5impls82_$LT$impl$u20$serde_co*17h47da7a2e3a01715cE*
.text._ZN10serde_core2de5impls84_$LT$impl$u20$serde_co*17h61609fbc91c9fc55E*
.text._ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$a*17h56728a391133c45cE*
.text._ZN112_$LT$alloc..collections..btree..set..IntoIter$LT$T$C$A$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN114_$LT$core..iter..adapters..flatten..FlatMa*17h042868c45b59355dE*
.text._ZN114_$LT$core..iter..adapters..flatten..FlatMa*17h60a74e6251c775d9E*
.text._ZN114_$LT$core..iter..adapters..flatten..FlatMa*17hda6eaf4fb9564ee7E*
.text._ZN115_$LT$core..iter..adapters..filter_map..Fil*17h2f6404b09a8dec25E*
.text._ZN115_$LT$core..iter..adapters..filter_map..Fil*17h8e7081b71a6a09b4E*
.text._ZN118_$LT$$u5b$core..mem..maybe_uninit..MaybeUninit$LT$T$GT$$u5d$$u20$as$u20$core..array..iter..iter_inner..PartialDrop$GT$12partial_drop17h*
.text._ZN118_$LT$nix..unistd..User$u20$as$u20$core..convert..From$LT$$RF$libc..unix..linux_like..linux_l4re_shared..passwd$GT$$GT$4from17h*
.text._ZN123_$LT$alloc..collections..btree..map..Keys$LT$K$C$V$GT$$u20$as$u20$core..iter..traits..double_ended..DoubleEndedIterator$GT$9next_back17h*
.text._ZN12tracing_core10dispatcher9Registrar7upgrade17h*
.text._ZN12tracing_core10subscriber10Subscriber13event_enabled17h*
.text._ZN12tracing_core10subscriber10Subscriber14max_level_hint17h*
.text._ZN12tracing_core10subscriber10Subscriber17register_callsite17h*
.text._ZN12tracing_core5event5Event8dispatch17h*
.text._ZN12tracing_core8callsite11dispatchers11Dispatchers9rebuilder17h*
.text._ZN12tracing_core8callsite11dispatchers9Rebuilder8for_each17h*
.text._ZN12tracing_core8callsite15DefaultCallsite8register17h*
.text._ZN12tracing_core8callsite9Callsites16rebuild_interest17h*
.text._ZN132_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$alloc..vec..spec_extend..SpecExtend$LT$$RF$T$C$core..slice..iter..Iter$LT$T$GT$$GT$$GT$11spec_extend17h*
.text._ZN142_$LT$alloc..vec..Vec$LT$T$C$A1$GT$$u20$as$*17h9bdb4f1377f3e86cE*
.text._ZN142_$LT$alloc..vec..Vec$LT$T$C$A1$GT$$u20$as$*17hd435e99ec7407438E*
.text._ZN143_$LT$$LT$proto..node..StartStep$u20$as$u20*17h0e0403b229779a49E*
.text._ZN160_$LT$proto..node.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..node..ToNode$GT$..deserialize..__Visitor$u20$as$u20$serde_core..de..Visitor$GT$10visit_enum17h*
.text._ZN165_$LT$proto..node.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..node..ToNode$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN167_$LT$proto..node.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..node..EndCause$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN20signal_hook_registry7vec_map19VecMap$LT$K$C$V$GT$6insert17h*
.text._ZN20signal_hook_registry8register17h*
.text._ZN3mio3net3tcp8listener11TcpListener6accept17h*
.text._ZN3mio3sys4unix5waker5Waker4wake17h*
.text._ZN3mio3sys4unix8selector8Selector10deregister17h*
.text._ZN3mio3sys4unix8selector8Selector8register17h*
.text._ZN3mio5event6events6Events13with_capacity17h*
.text._ZN3nix3sys8resource9setrlimit17h*
.text._ZN3nix5fcntl5fcntl17h*
.text._ZN3nix6unistd12getgrouplist17h*
.text._ZN3nix6unistd4User8from_uid17h*
.text._ZN3rmp6encode15write_array_len17h*
.text._ZN3rmp6encode3bin13write_bin_len*17ha56740e13b827ac4E*
.text._ZN3rmp6encode3bin13write_bin_len*17hc90f6e59fd49f906E*
.text._ZN3rmp6encode4sint10write_sint*17he6597804cf21045aE*
.text._ZN3rmp6encode4uint9write_u3217h*
.text._ZN3rmp6encode4uint9write_u6417h*
.text._ZN3std2fs11OpenOptions4open17h*
.text._ZN3std2fs11remove_file17h*
.text._ZN3std2fs14read_to_string17h*
.text._ZN3std2fs14remove_dir_all17h*
.text._ZN3std2fs15set_permissions17h*
.text._ZN3std2io19default_read_to_end16small_probe_rea*17h5df4d45fdf7fa69eE*
.text._ZN3std2io19default_read_to_end17h*
.text._ZN3std2io4Read10read_exact17h*
.text._ZN3std2io5error5Error5other17h*
.text._ZN3std3sys12thread_local6native5eager7destroy17h*
.text._ZN3std3sys9backtrace28__rust_begin_short_backtr*17h0fc0285453b8d9b1E*
.text._ZN3std3sys9backtrace28__rust_begin_short_backtr*17h3078c6e061afd5c9E*
.text._ZN3std3sys9backtrace28__rust_begin_short_backtr*17h4ba1f305ed85c7ebE*
.text._ZN3std3sys9backtrace28__rust_begin_short_backtr*17h5566f53c04be619bE*
.text._ZN3std4path4Path4join17h*
.text._ZN3std4sync4once4Once15call_once_force28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN3std4sync4once4Once9call_once28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN3std4sync6poison5mutex14Mutex$LT$T$GT$4lock17h*
.text._ZN3std4sync9once_lock17OnceLock$LT$T$GT$10initialize17h*
.text._ZN3std6thread5local17LocalKey$LT$T$GT$4with17h*
.text._ZN3std6thread9lifecycle18JoinInner$LT$T$GT$4join17h*
.text._ZN42_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$3*17h0dcd35bbde3396d5E*
.text._ZN44_$LT$$RF$T$u20$as$u20$core..fmt..Display$GT*17h12e0d3ead2adf020E*
.text._ZN48_$LT$F$u20$as$u20$tracing_core..field..Visit$GT$12record_debug17h*
.text._ZN48_$LT$std..path..Path$u20$as$u20$nix..NixPath$GT$13with_nix_path17h*
.text._ZN4conf4gres10GresConfig4node17h*
.text._ZN4conf4gres10GresConfig4read17h*
.text._ZN4conf4gres10GresConfig4read28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4conf4gres11parse_files17h*
.text._ZN4conf4gres8GresSpec10parse_list17h*
.text._ZN4conf4gres9gres_name17h*
.text._ZN4conf4lint12unread_files17h*
.text._ZN4conf4lint5slips17h*
.text._ZN4conf4lint8Warnings3add17h*
.text._ZN4conf4lint8Warnings5about17h*
.text._ZN4conf4node8NodeLine3set17h*
.text._ZN4conf4node8NodeLine4spec17h*
.text._ZN4conf4node8NodeLine5nodes17h*
.text._ZN4conf4node8NodeSpec10gres_count17h*
.text._ZN4conf4node8one_each17h*
.text._ZN4conf5build10gres_types17h*
.text._ZN4conf5build11index_nodes17h*
.text._ZN4conf5build15take_nodes_down17h*
.text._ZN4conf5build16check_references17h*
.text._ZN4conf5build16check_references28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4conf5build17keep_last_default17h*
.text._ZN4conf5build4load17h*
.text._ZN4conf5build4load28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4conf5build8topology17h*
.text._ZN4conf5error5Place4note17h*
.text._ZN4conf5error9printable17h*
.text._ZN4conf5lexer6Reader13read_if_there17h*
.text._ZN4conf5lexer6Reader13text_if_there17h*
.text._ZN4conf5lexer6Reader6exists17h*
.text._ZN4conf5units11owned_items17h*
.text._ZN4conf5units13parse_indexes17h*
.text._ZN4conf5units6choose*17h45211c2db6a1ee1bE*
.text._ZN4conf5units6choose*17h474a610a684c8850E*
.text._ZN4conf6cgroup12CgroupConfig4read17h*
.text._ZN4conf6client8NodePath6expand17h*
.text._ZN4conf6config12NodeSelector7matches17h*
.text._ZN4conf6config6Config4node17h*
.text._ZN4conf6config6Config8selector17h*
.text._ZN4conf6config6Config9load_from17h*
.text._ZN4conf6values5Words6number17h*
.text._ZN4conf6values6Values15note_unhonoured17h*
.text._ZN4conf6values6Values5limit17h*
.text._ZN4conf6values6Values5parse*17h042c4ffe90853269E*
.text._ZN4conf6values6Values5parse*17h5aba6af336f90833E*
.text._ZN4conf6values6Values5parse*17h6e56b13967076e40E*
.text._ZN4conf6values6Values5parse*17h79133a061cd2f487E*
.text._ZN4conf6values6Values5parse*17h92f7ccdf28dc1d18E*
.text._ZN4conf6values6Values5parse*17h99265274d6a8fc39E*
.text._ZN4conf6values6Values5parse*17hd62b5fcf2295ee18E*
.text._ZN4conf6values6Values7listing17h*
.text._ZN4conf8hostlist15compress_sorted17h*
.text._ZN4conf8hostlist4sort17h*
.text._ZN4conf8hostlist5Group4push17h*
.text._ZN4conf8hostlist5Group5flush17h*
.text._ZN4conf8hostlist5split17h*
.text._ZN4conf8hostlist6expand17h*
.text._ZN4conf8hostlist6expand28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4conf8hostlist7Pattern10visit_from17h*
.text._ZN4conf8hostlist7Pattern5parse17h*
.text._ZN4conf8hostlist7compare17h*
.text._ZN4conf8hostlist8compress*17h03e59a699e5e9cecE*
.text._ZN4conf8sections10accounting17h*
.text._ZN4conf8sections10accounting28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4conf8sections12health_check17h*
.text._ZN4conf8sections5hooks17h*
.text._ZN4conf8sections5power17h*
.text._ZN4conf8sections5tasks17h*
.text._ZN4conf8sections7preempt17h*
.text._ZN4conf8sections8defaults17h*
.text._ZN4conf8sections8licenses17h*
.text._ZN4conf8sections8priority17h*
.text._ZN4conf8sections8priority28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4conf8sections9scheduler17h*
.text._ZN4conf8settings11PreemptMode5parse17h*
.text._ZN4conf8settings18parse_tres_weights17h*
.text._ZN4conf8settings8Defaults12job_defaults17h*
.text._ZN4conf8settings8Defaults2or17h*
.text._ZN4conf8settings8Defaults3set17h*
.text._ZN4conf9partition15PartitionConfig10set_noting17h*
.text._ZN4conf9partition15PartitionConfig3new17h*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h1f17cb99c1fe7f7dE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h23feff65107e340eE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17hd4914adab17df1c0E*
.text._ZN4core3ops8function6FnOnce40call_once$u7b$$u7b*17h8e75501c7a9685a7E*
.text._ZN4core3ops8function6FnOnce40call_once$u7b$$u7b*17hd773663ef79c4c19E*
.text._ZN4core3ops8function6FnOnce9call_once*17h151e9455f64650caE*
.text._ZN4core3ops8function6FnOnce9call_once*17hd088952ecd76f425E*
.text._ZN4core3ptr104drop_in_place$LT$alloc..vec..Vec$LT$$LP$slurmd..devices..ledger..Key$C$alloc..string..String$RP$$GT$$GT$17h*
.text._ZN4core3ptr105drop_in_place$LT$tokio..io..poll_evented..PollEvented$LT$tokio..process..imp..pidfd_reaper..Pidfd$GT$$GT$17h*
.text._ZN4core3ptr107drop_in_place$LT$alloc..vec..Vec$LT$$LP$std..ffi..os_str..OsString$C$std..ffi..os_str..OsString$RP$$GT$$GT$17h*
.text._ZN4core3ptr109drop_in_place$LT$std..sync..poison..mutex..MutexGuard$LT$tokio..runtime..io..registration_set..Synced$GT$$GT$17h*
.text._ZN4core3ptr110drop_in_place$LT$tokio..runtime..builder..Builder..thread_name$LT$$RF$str$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr116drop_in_place$LT$slurmd..daemon..hooks..Hooks..prepare..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr119drop_in_place$LT$alloc..vec..Vec$LT$alloc..vec..Vec$LT$$LP$$RF$std..path..Path$C$$RF$conf..error..Place$RP$$GT$$GT$$GT$17h*
.text._ZN4core3ptr123drop_in_place$LT$core..option..Option$LT$tokio..sync..mpsc..unbounded..UnboundedSender$LT$proto..node..FromNode$GT$$GT$$GT$17h*
.text._ZN4core3ptr123drop_in_place$LT$core..result..Result$LT$slurmd..packet..Packet$LT$slurmd..plan..Report$GT$$C$std..io..error..Error$GT$$GT$17h*
.text._ZN4core3ptr123drop_in_place$LT$tokio..io..async_fd..AsyncFd$LT$std..os..fd..owned..OwnedFd$GT$..readable..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr124drop_in_place$LT$core..option..IntoIter$LT$$LP$alloc..vec..Vec$LT$proto..node..FromNode$GT$$C$std..time..Instant$RP$$GT$$GT$17h*
.text._ZN4core3ptr124drop_in_place$LT$tokio..runtime..task..core..Stage$LT$slurmd..daemon..watch..Watch..run..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr125drop_in_place$LT$core..result..Result$LT$std..thread..join_handle..JoinHandle$LT$$LP$$RP$$GT$$C$std..io..error..Error$GT$$GT$17h*
.text._ZN4core3ptr127drop_in_place$LT$core..option..Option$LT$tokio..process..imp..pidfd_reaper..PidfdReaperInner$LT$std..process..Child$GT$$GT$$GT$17h*
.text._ZN4core3ptr128drop_in_place$LT$tokio..runtime..task..core..Stage$LT$slurmd..daemon..hooks..Hooks..prepare..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr128drop_in_place$LT$tokio..runtime..task..core..Stage$LT$slurmd..daemon..hooks..Hooks..release..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr128drop_in_place$LT$tokio..runtime..task..core..Stage$LT$slurmd..daemon..watch..keep_when_idle..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr140drop_in_place$LT$$LP$core..result..Result$LT$u32$C$conf..error..Invalid$GT$$C$core..result..Result$LT$u32$C$conf..error..Invalid$GT$$RP$$GT$17h*
.text._ZN4core3ptr159drop_in_place$LT$core..iter..adapters..flatten..Flatten$LT$core..iter..adapters..flatten..Flatten$LT$core..result..IntoIter$LT$std..fs..ReadDir$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr159drop_in_place$LT$tokio..sync..mpsc..unbounded..UnboundedSender$LT$$LP$slurmd..plan..Order$C$core..option..Option$LT$std..os..fd..owned..OwnedFd$GT$$RP$$GT$$GT$17h*
.text._ZN4core3ptr160drop_in_place$LT$tokio..runtime..task..core..Stage$LT$slurmd..daemon..network..accept_commands..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr161drop_in_place$LT$tokio..sync..mpsc..unbounded..UnboundedReceiver$LT$$LP$slurmd..plan..Order$C$core..option..Option$LT$std..os..fd..owned..OwnedFd$GT$$RP$$GT$$GT$17h*
.text._ZN4core3ptr169drop_in_place$LT$tokio..runtime..task..core..Stage$LT$tokio..runtime..blocking..task..BlockingTask$LT$slurmd..daemon..Node..tidy..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr173drop_in_place$LT$tokio..runtime..task..core..CoreStage$LT$tokio..runtime..blocking..task..BlockingTask$LT$slurmd..daemon..Node..tidy..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr173drop_in_place$LT$tokio..util..sharded_list..ShardGuard$LT$tokio..runtime..task..Task$LT$alloc..sync..Arc$LT$tokio..runtime..scheduler..current_thread..Handle$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr177drop_in_place$LT$alloc..vec..Vec$LT$alloc..boxed..Box$LT$dyn$u20$core..ops..function..FnOnce$LT$$LP$$RP$$GT$$u2b$Output$u20$$u3d$$u20$$LP$$RP$$u2b$core..marker..Send$GT$$GT$$GT$17h*
.text._ZN4core3ptr181drop_in_place$LT$core..result..Result$LT$core..result..Result$LT$slurmd..packet..Packet$LT$slurmd..plan..Report$GT$$C$std..io..error..Error$GT$$C$tokio..time..error..Elapsed$GT$$GT$17h*
.text._ZN4core3ptr187drop_in_place$LT$core..option..Option$LT$tokio..sync..mpsc..unbounded..UnboundedSender$LT$$LP$slurmd..plan..Order$C$core..option..Option$LT$std..os..fd..owned..OwnedFd$GT$$RP$$GT$$GT$$GT$17h*
.text._ZN4core3ptr196drop_in_place$LT$hashbrown..scopeguard..ScopeGuard$LT$hashbrown..raw..RawTableInner$C$hashbrown..raw..RawTableInner..prepare_resize$LT$alloc..alloc..Global$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr208drop_in_place$LT$slurmd..daemon..host..Host..equipped$LT$proto..node..StepEnd$C$slurmd..daemon..watch..Watch..run..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr210drop_in_place$LT$slurmd..daemon..host..Host..blocking$LT$proto..device..NodeReport$C$slurmd..daemon..Node..register..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr210drop_in_place$LT$tokio..runtime..task..core..Stage$LT$tokio..runtime..blocking..task..BlockingTask$LT$proto..transport..dialer..Dialer..link..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr214drop_in_place$LT$tokio..runtime..task..core..CoreStage$LT$tokio..runtime..blocking..task..BlockingTask$LT$proto..transport..dialer..Dialer..link..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr224drop_in_place$LT$alloc..boxed..Box$LT$tokio..runtime..task..core..Cell$LT$slurmd..daemon..watch..Watch..run..$u7b$$u7b$closure$u7d$$u7d$$C$alloc..sync..Arc$LT$tokio..runtime..scheduler..current_thread..Handle$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr227drop_in_place$LT$proto..transport..dialer..off_thread$LT$proto..transport..channel..Channel$C$proto..transport..dialer..Dialer..link..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr228drop_in_place$LT$alloc..boxed..Box$LT$tokio..runtime..task..core..Cell$LT$slurmd..daemon..hooks..Hooks..prepare..$u7b$$u7b$closure$u7d$$u7d$$C$alloc..sync..Arc$LT$tokio..runtime..scheduler..current_thread..Handle$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr228drop_in_place$LT$alloc..boxed..Box$LT$tokio..runtime..task..core..Cell$LT$slurmd..daemon..hooks..Hooks..release..$u7b$$u7b$closure$u7d$$u7d$$C$alloc..sync..Arc$LT$tokio..runtime..scheduler..current_thread..Handle$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr228drop_in_place$LT$alloc..boxed..Box$LT$tokio..runtime..task..core..Cell$LT$slurmd..daemon..watch..keep_when_idle..$u7b$$u7b$closure$u7d$$u7d$$C$alloc..sync..Arc$LT$tokio..runtime..scheduler..current_thread..Handle$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr238drop_in_place$LT$alloc..boxed..convert..$LT$impl$u20$core..convert..From$LT$alloc..string..String$GT$$u20$for$u20$alloc..boxed..Box$LT$dyn$u20$core..error..Error$u2b$core..marker..Sync$u2b$core..marker..Send$GT$$GT$..from..StringError$GT$17h*
.text._ZN4core3ptr249drop_in_place$LT$slurmd..daemon..host..Host..equipped$LT$core..result..Result$LT$$LP$$RP$$C$std..io..error..Error$GT$$C$slurmd..daemon..hooks..Hooks..save..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr260drop_in_place$LT$alloc..boxed..Box$LT$tokio..runtime..task..core..Cell$LT$slurmd..daemon..network..accept_commands..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$C$alloc..sync..Arc$LT$tokio..runtime..scheduler..current_thread..Handle$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr268drop_in_place$LT$slurmd..daemon..host..Host..equipped$LT$alloc..vec..Vec$LT$$LP$alloc..string..String$C$alloc..string..String$RP$$GT$$C$slurmd..daemon..hooks..Hooks..run_all..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr269drop_in_place$LT$slurmd..daemon..host..Host..blocking$LT$core..result..Result$LT$slurmd..daemon..host..Contact$C$alloc..string..String$GT$$C$slurmd..daemon..host..Host..begin..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr269drop_in_place$LT$slurmd..daemon..host..Host..equipped$LT$core..result..Result$LT$slurmd..daemon..host..Contact$C$alloc..string..String$GT$$C$slurmd..daemon..host..Host..begin..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr279drop_in_place$LT$tokio..io..async_fd..AsyncFd$LT$std..os..fd..owned..OwnedFd$GT$..async_io$LT$slurmd..packet..Packet$LT$slurmd..plan..Report$GT$$C$slurmd..daemon..watch..keep_when_idle..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr280drop_in_place$LT$core..iter..adapters..flatten..FlatMap$LT$core..slice..iter..Iter$LT$alloc..string..String$GT$$C$core..iter..adapters..rev..Rev$LT$alloc..vec..into_iter..IntoIter$LT$std..path..PathBuf$GT$$GT$$C$slurmd..daemon..hooks..programs..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr316drop_in_place$LT$tokio..time..timeout..Timeout$LT$tokio..io..async_fd..AsyncFd$LT$std..os..fd..owned..OwnedFd$GT$..async_io$LT$slurmd..packet..Packet$LT$slurmd..plan..Report$GT$$C$slurmd..daemon..watch..keep_when_idle..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr332drop_in_place$LT$core..iter..adapters..flatten..FlatMap$LT$core..iter..adapters..filter..Filter$LT$core..slice..iter..Iter$LT$gres..discovery..Entry$GT$$C$slurmd..devices..admit..plain_grant..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$$C$alloc..vec..Vec$LT$$RF$str$GT$$C$slurmd..devices..grant..variables_of$GT$$GT$17h*
.text._ZN4core3ptr332drop_in_place$LT$tokio..runtime..task..core..Stage$LT$tokio..runtime..blocking..task..BlockingTask$LT$slurmd..daemon..host..Host..blocking$LT$proto..device..NodeReport$C$slurmd..daemon..Node..register..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr336drop_in_place$LT$tokio..runtime..task..core..CoreStage$LT$tokio..runtime..blocking..task..BlockingTask$LT$slurmd..daemon..host..Host..blocking$LT$proto..device..NodeReport$C$slurmd..daemon..Node..register..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr38drop_in_place$LT$proto..job..Batch*17h1c4083d40c3a8be9E*
.text._ZN4core3ptr391drop_in_place$LT$tokio..runtime..task..core..Stage$LT$tokio..runtime..blocking..task..BlockingTask$LT$slurmd..daemon..host..Host..blocking$LT$core..result..Result$LT$slurmd..daemon..host..Contact$C$alloc..string..String$GT$$C$slurmd..daemon..host..Host..begin..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr392drop_in_place$LT$core..iter..adapters..flatten..FlatMap$LT$alloc..vec..into_iter..IntoIter$LT$$LP$u32$C$std..path..PathBuf$RP$$GT$$C$core..iter..adapters..map..Map$LT$alloc..vec..into_iter..IntoIter$LT$u32$GT$$C$gres..backend..topology..Topology..read..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$$C$gres..backend..topology..Topology..read..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr395drop_in_place$LT$tokio..runtime..task..core..CoreStage$LT$tokio..runtime..blocking..task..BlockingTask$LT$slurmd..daemon..host..Host..blocking$LT$core..result..Result$LT$slurmd..daemon..host..Contact$C$alloc..string..String$GT$$C$slurmd..daemon..host..Host..begin..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr40drop_in_place$LT$conf..values..Words$GT$17h*
.text._ZN4core3ptr40drop_in_place$LT$proto..node..ToNo*17hf28fad2298f8961cE*
.text._ZN4core3ptr40drop_in_place$LT$std..process..Child$GT$17h*
.text._ZN4core3ptr41drop_in_place$LT$conf..gres..GresLine$GT$17h*
.text._ZN4core3ptr41drop_in_place$LT$conf..gres..GresSpec$GT$17h*
.text._ZN4core3ptr41drop_in_place$LT$conf..node..NodeLine$GT$17h*
.text._ZN4core3ptr41drop_in_place$LT$proto..node..StepEnd$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$proto..node..From*17h5c08bdc508c5ad65E*
.text._ZN4core3ptr42drop_in_place$LT$std..io..error..Error$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$std..process..Command$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$tokio..process..Child$GT$17h*
.text._ZN4core3ptr43drop_in_place$LT$gres..discovery..Entry$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$conf..hostlist..Pattern$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$gres..inventory..Device$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$tokio..process..Command$GT$17h*
.text._ZN4core3ptr46drop_in_place$LT$gres..discovery..Findings$GT$17h*
.text._ZN4core3ptr46drop_in_place$LT$proto..device..NodeReport$GT$17h*
.text._ZN4core3ptr46drop_in_place$LT$proto..node..Regi*17ha6b7cc4c059b9d9bE*
.text._ZN4core3ptr46drop_in_place$LT$tokio..time..sleep..Sleep$GT$17h*
.text._ZN4core3ptr47drop_in_place$LT$conf..config..NodeSelector$GT$17h*
.text._ZN4core3ptr47drop_in_place$LT$conf..sections..Parameters$GT$17h*
.text._ZN4core3ptr47drop_in_place$LT$signal_hook_registry..Slot$GT$17h*
.text._ZN4core3ptr47drop_in_place$LT$tokio..process..FusedChild$GT$17h*
.text._ZN4core3ptr47drop_in_place$LT$tokio..process..imp..Child$GT$17h*
.text._ZN4core3ptr48drop_in_place$LT$jiff..fmt..strtime..Display$GT$17h*
.text._ZN4core3ptr48drop_in_place$LT$proto..device..De*17h3b7460e93a59546aE*
.text._ZN4core3ptr48drop_in_place$LT$slurmd..devices..Diagnostic$GT$17h*
.text._ZN4core3ptr49drop_in_place$LT$slurmd..daemon..hooks..Hooks$GT$17h*
.text._ZN4core3ptr49drop_in_place$LT$slurmd..daemon..watch..Watch$GT$17h*
.text._ZN4core3ptr50drop_in_place$LT$slurmd..daemon..spares..Spare$GT$17h*
.text._ZN4core3ptr52drop_in_place$LT$slurmd..devices..ledger..Ledger$GT$17h*
.text._ZN4core3ptr53drop_in_place$LT$tokio..runtime..builder..Builder$GT$17h*
.text._ZN4core3ptr54drop_in_place$LT$tokio..runtime..scheduler..Handle$GT$17h*
.text._ZN4core3ptr55drop_in_place$LT$slurmd..confine..mounts..Hierarchy$GT$17h*
.text._ZN4core3ptr56drop_in_place$LT$slurmd..devices..ledger..StepRecord$GT$17h*
.text._ZN4core3ptr56drop_in_place$LT$tokio..runtime..task..core..Trailer$GT$17h*
.text._ZN4core3ptr58drop_in_place$LT$tokio..sync..batch_semaphore..Acquire$GT$17h*
.text._ZN4core3ptr59drop_in_place$LT$gres..discovery..candidates..Candidate$GT$17h*
.text._ZN4core3ptr60drop_in_place$LT$$u5b$slurmd..devices..meter..Meter$u5d$$GT$17h*
.text._ZN4core3ptr64drop_in_place$LT$alloc..boxed..Box$LT$slurmd..plan..Plan$GT$$GT$17h*
.text._ZN4core3ptr64drop_in_place$LT$alloc..vec..Vec$LT$conf..gres..GresSpec$GT$$GT$17h*
.text._ZN4core3ptr64drop_in_place$LT$alloc..vec..Vec$LT$proto..node..StepEnd$GT$$GT$17h*
.text._ZN4core3ptr64drop_in_place$LT$tokio..runtime..io..scheduled_io..Readiness$GT$17h*
.text._ZN4core3ptr65drop_in_place$LT$tokio..sync..semaphore..OwnedSemaphorePermit$GT$17h*
.text._ZN4core3ptr66drop_in_place$LT$alloc..boxed..Box$LT$proto..node..StepEnd$GT$$GT$17h*
.text._ZN4core3ptr67drop_in_place$LT$alloc..vec..Vec$LT$conf..hostlist..Pattern$GT$$GT$17h*
.text._ZN4core3ptr67drop_in_place$LT$tokio..runtime..io..registration..Registration$GT$17h*
.text._ZN4core3ptr68drop_in_place$LT$core..result..IntoIter$LT$std..fs..DirEntry$GT$$GT$17h*
.text._ZN4core3ptr69drop_in_place$LT$core..option..Option$LT$gres..backend..Found$GT$$GT$17h*
.text._ZN4core3ptr70drop_in_place$LT$core..option..Option$LT$tokio..runtime..Timer$GT$$GT$17h*
.text._ZN4core3ptr70drop_in_place$LT$std..thread..lifecycle..JoinInner$LT$$LP$$RP$$GT$$GT$17h*
.text._ZN4core3ptr71drop_in_place$LT$alloc..vec..Vec$LT$proto..device..DeviceReport$GT$$GT$17h*
.text._ZN4core3ptr72drop_in_place$LT$alloc..vec..Vec$LT$slurmd..devices..state..View$GT$$GT$17h*
.text._ZN4core3ptr72drop_in_place$LT$core..option..Option$LT$proto..node..BatchStart$GT$$GT$17h*
.text._ZN4core3ptr73drop_in_place$LT$alloc..vec..Vec$LT$slurmd..devices..meter..Meter$GT$$GT$17h*
.text._ZN4core3ptr75drop_in_place$LT$$u5b$alloc..vec..Vec$LT$alloc..string..String$GT$$u5d$$GT$17h*
.text._ZN4core3ptr75drop_in_place$LT$core..option..Option$LT$tokio..process..ChildStdin$GT$$GT$17h*
.text._ZN4core3ptr75drop_in_place$LT$tokio..runtime..scheduler..current_thread..DriverGuard$GT$17h*
.text._ZN4core3ptr76drop_in_place$LT$slurmd..daemon..hooks..run..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr77drop_in_place$LT$alloc..vec..Vec$LT$slurmd..devices..ledger..Incident$GT$$GT$17h*
.text._ZN4core3ptr77drop_in_place$LT$slurmd..daemon..ledger..Recent$LT$proto..ids..JobKey$GT$$GT$17h*
.text._ZN4core3ptr78drop_in_place$LT$alloc..vec..Vec$LT$slurmd..confine..mounts..Hierarchy$GT$$GT$17h*
.text._ZN4core3ptr78drop_in_place$LT$alloc..vec..Vec$LT$slurmd..devices..ledger..JobRecord$GT$$GT$17h*
.text._ZN4core3ptr78drop_in_place$LT$core..result..Result$LT$$LP$$RP$$C$conf..error..Error$GT$$GT$17h*
.text._ZN4core3ptr78drop_in_place$LT$slurmd..daemon..Node..handle..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr79drop_in_place$LT$alloc..vec..Vec$LT$slurmd..devices..ledger..StepRecord$GT$$GT$17h*
.text._ZN4core3ptr80drop_in_place$LT$core..option..Option$LT$slurmd..daemon..host..Equipment$GT$$GT$17h*
.text._ZN4core3ptr81drop_in_place$LT$$LP$slurmd..devices..ledger..Key$C$alloc..string..String$RP$$GT$17h*
.text._ZN4core3ptr81drop_in_place$LT$proto..transport..local..accept..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr82drop_in_place$LT$alloc..vec..Vec$LT$gres..discovery..candidates..Candidate$GT$$GT$17h*
.text._ZN4core3ptr83drop_in_place$LT$alloc..vec..Vec$LT$$LP$$RF$str$C$alloc..string..String$RP$$GT$$GT$17h*
.text._ZN4core3ptr83drop_in_place$LT$slurmd..daemon..host..Host..begin..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr84drop_in_place$LT$proto..transport..link..Link..open..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr84drop_in_place$LT$tokio..io..async_fd..AsyncFd$LT$std..os..fd..owned..OwnedFd$GT$$GT$17h*
.text._ZN4core3ptr86drop_in_place$LT$slurmd..daemon..watch..Watch..follow..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr87drop_in_place$LT$proto..transport..link..Writer..flush..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr87drop_in_place$LT$slurmd..daemon..h*17h52c6b9f3392b3144E*
.text._ZN4core3ptr88drop_in_place$LT$proto..transport..dialer..Dialer..link..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr88drop_in_place$LT$slurmd..daemon..watch..Watch..converse..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr91drop_in_place$LT$$u5b$$LP$slurmd..devices..ledger..Key$C$alloc..string..String$RP$$u5d$$GT$17h*
.text._ZN4core3ptr93drop_in_place$LT$proto..transport..dialer..Dialer..node_link..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr95drop_in_place$LT$proto..transport..link..Reader..receive_frame..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr95drop_in_place$LT$tokio..sync..mpsc..unbounded..UnboundedSender$LT$slurmd..daemon..Event$GT$$GT$17h*
.text._ZN4core3ptr96drop_in_place$LT$tokio..net..tcp..listener..TcpListener..accept..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr97drop_in_place$LT$tokio..io..poll_evented..PollEvented$LT$mio..net..tcp..stream..TcpStream$GT$$GT$17h*
.text._ZN4core3ptr98drop_in_place$LT$tokio..sync..semaphore..Semaphore..acquire_owned..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3str21_$LT$impl$u20$str$GT$12trim_matche*17h54c5f6bd96e32e0fE*
.text._ZN4core3str4iter22SplitInternal$LT$P$GT$19next_back_inclusive17h*
.text._ZN4core4bool22_$LT$impl$u20$bool$GT$4then*17h76948805484eb71fE*
.text._ZN4core4hash11BuildHasher8hash_one*17h126c4d6520a17de3E*
.text._ZN4core4hash11BuildHasher8hash_one*17h34d29459b990bb38E*
.text._ZN4core4hash11BuildHasher8hash_one*17h3d02d79451d94af3E*
.text._ZN4core4hash11BuildHasher8hash_one*17h50177dbd969493c9E*
.text._ZN4core4iter6traits8iterator8Iterator3sum17h*
.text._ZN4core4iter6traits8iterator8Iterator5eq_by17h*
.text._ZN4core4iter8adapters11try_process*17haa2384ca9d87e0a9E*
.text._ZN4core5slice4sort6shared9smallsort11insert_tai*17h2014e57000cab5f1E*
.text._ZN4core5slice4sort6shared9smallsort11insert_tai*17h6f6ade3b6c858477E*
.text._ZN4core5slice4sort6shared9smallsort11insert_tai*17h7db5b0f63b828477E*
.text._ZN4core5slice4sort6shared9smallsort11insert_tai*17h8e306c88695ac12bE*
.text._ZN4core5slice4sort6shared9smallsort11insert_tai*17hbf942c5d0c697510E*
.text._ZN4core5slice4sort6shared9smallsort11insert_tai*17hd374ab25534b07eeE*
.text._ZN4core5slice4sort6shared9smallsort25insertion_*17h42a84161b370f6e2E*
.text._ZN4core6option15Option$LT$T$GT$17unwrap_or_default17h*
.text._ZN4core6option15Option$LT$T$GT$3map*17h10d4a54a78f0ab20E*
.text._ZN4core6option15Option$LT$T$GT$3map*17h70b782d296f66ee4E*
.text._ZN4core6result19Result$LT$T$C$E$GT$9is_ok_and17h*
.text._ZN4ctld6daemon7Logging5apply17h*
.text._ZN4gres7backend5Fault5worst17h*
.text._ZN4gres7backend5sysfs10parse_list17h*
.text._ZN4gres7backend5sysfs4list17h*
.text._ZN4gres7backend5sysfs4text17h*
.text._ZN4gres7backend5sysfs5field17h*
.text._ZN4gres7backend5sysfs6number17h*
.text._ZN4gres7backend5sysfs8numbered17h*
.text._ZN4gres7backend8topology8Topology4read17h*
.text._ZN4gres7backend8topology9memory_mb17h*
.text._ZN4gres9discovery10candidates9Candidate5amend17h*
.text._ZN4gres9discovery10candidates9Candidate9set_flags17h*
.text._ZN4gres9discovery5merge17h*
.text._ZN4gres9inventory6Device5units17h*
.text._ZN4jiff3fmt6buffer14BorrowedBuffer14write_fraction17h*
.text._ZN4jiff3fmt7strtime9Extension11parse_width17h*
.text._ZN52_$LT$std..path..Path$u20$as$u20$core..hash..Hash$GT$4hash17h*
.text._ZN53_$LT$T$u20$as$u20$core..slice..cmp..SliceContains$GT$14slice_contains17h*
.text._ZN57_$LT$proto..ids..StepId$u20$as$u20$core..fmt..Display$GT$3fmt17h*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h030bce7876102927E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h18dbac9346b01b53E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h19e774bef6ee0455E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h4e4e3150769b6f00E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17hba1bb3e596662d18E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17hc18318df876cc1e1E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17hd2587f833e8d9b5cE*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17he28b4006dc78e075E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17hf5809abb9e77edf3E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$C$V$C$A$GT$12contains_key17h*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h1314e9d26014799cE*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h4271cb9630374203E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h49a234f7ba54cb36E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h59bdf5da2b70783dE*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17hcb050252488b58b2E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17hcc06426f14b83507E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17hd28ca0a3411aeeeaE*
.text._ZN5alloc11collections5btree3map5entry22Entry$LT*17h7d0506741d392deaE*
.text._ZN5alloc11collections5btree3map5entry28VacantEn*17h116be483a0ce7496E*
.text._ZN5alloc11collections5btree3set21BTreeSet$LT$T$C$A$GT$8contains17h*
.text._ZN5alloc11collections5btree4node125NodeRef$LT$a*17h45e5a89d517fb65fE*
.text._ZN5alloc11collections5btree4node125NodeRef$LT$a*17h860c8ee00bacc8f1E*
.text._ZN5alloc11collections5btree4node125NodeRef$LT$a*17h9318dbdcab0b828bE*
.text._ZN5alloc11collections5btree4node125NodeRef$LT$a*17hc6d138a5b4cf7c2bE*
.text._ZN5alloc11collections5btree4node125NodeRef$LT$a*17hdeab98abad7ddb49E*
.text._ZN5alloc11collections5btree4node125NodeRef$LT$a*17hf077abf68da68a84E*
.text._ZN5alloc11collections5btree4node210Handle$LT$al*17h01a67555f4785ac4E*
.text._ZN5alloc11collections5btree4node210Handle$LT$al*17h0df96cc378fdf4baE*
.text._ZN5alloc11collections5btree4node210Handle$LT$al*17h30759255b27eac1cE*
.text._ZN5alloc11collections5btree4node210Handle$LT$al*17hbc8bca78f7d29074E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17h25a49397c01dd907E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17h29fce6d0e80b200bE*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17h4bb41c541ee78d38E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17h67ae519ffd0e9da8E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17h8e1bd210338dfc03E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17hd2a9fe9edb7a5eb9E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17hf3eecb1412c46a7dE*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17h0a736047077e3d66E*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17h1cf34974fa734e65E*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17h445d024ccaa21327E*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17h7ece4124d2ed4853E*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17h8ed6c74f6043548fE*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17hbe194507d490199dE*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17hdc3236d145bf372bE*
.text._ZN5alloc11collections5btree6search91_$LT$impl$u20$alloc..collections..btree..node..NodeRef$LT$BorrowType$C$K$C$V$C$Type$GT$$GT$14find_key_index17h*
.text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$*17h11f0183072069ff1E*
.text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$*17hdc7a3b71112be303E*
.text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$*17hf1567812ac14a8d8E*
.text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$C$A$GT$13push_back_mut17h*
.text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$C$A$GT$9pop_front17h*
.text._ZN5alloc3str21_$LT$impl$u20$str$GT$7replace*17h50f0311b39ee1ffaE*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$6remove*17hff914fe3cc09855bE*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$6retain*17h7044fd32b4c93621E*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$8dedup_by17h*
.text._ZN5alloc3vec16in_place_collect108_$LT$impl$u20$*17h01abba72713a8aa6E*
.text._ZN5alloc3vec9from_elem*17h1ac080418e85cf76E*
.text._ZN5alloc3vec9into_iter21IntoIter$LT$T$C$A$GT$32forget_allocation_drop_remaining17h*
.text._ZN5alloc4sync12Arc$LT$T$GT$3new17h*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h026791a57193683cE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h283f5f9eba93a14dE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h70675c167c7fe488E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h9caf1c99eb7ae218E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17ha3ed44191a55c662E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17ha40dce79f50fea11E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h04b12e894c23d083E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h07dc687d98e3934dE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h0865a20d8db35c8eE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h09840824dadd4fcaE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h0e50eba42996ab82E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h1b41649920c2d3afE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h40492b2ac348c065E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h80d10d84682e2307E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17ha0546c38f0e1b1aaE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17hc155204c14cedde1E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17hcb7cbfe2a05bb7a5E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17he0fb6a7a447d8d76E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17hf9523fa7728653d2E*
.text._ZN5alloc5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$18sort_by_cached_key17h*
.text._ZN5alloc5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$6concat17h*
.text._ZN5alloc5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$6repeat17h*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h01e68f6f77782e9aE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h1c12894ceb73e1fcE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h29ab4bfd4566731aE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h3a2e264206c8c346E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h502f1513f1aeff9aE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h5f7e9b17d1188a8bE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h898845e5a0aaf14aE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h972403eeca0165a7E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h9a2caa0510b5d349E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17he6f180834c05a245E*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17h299178e44ad068efE*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17h56355e9af2441fa9E*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$14grow_amortized17h*
.text._ZN5proto4node1_79_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..node..EndCause$GT$11deserialize17h*
.text._ZN5proto6fields10is_default*17h6aaddba041729dbeE*
.text._ZN5proto6fields10is_default*17h85a0ed704057ee6cE*
.text._ZN5proto6fields10is_default*17hcbf948a743b78b4dE*
.text._ZN5proto7service16raise_file_limit17h*
.text._ZN5proto7service3log3Log5write17h*
.text._ZN5proto7service3log5start17h*
.text._ZN5proto7service3log8set_file17h*
.text._ZN5proto7service6detach7Startup5ready17h*
.text._ZN5proto7service8pid_file7PidFile6create17h*
.text._ZN5proto9transport3key3Key9from_file17h*
.text._ZN5proto9transport4link6Reader13receive_frame28*17h995a1e6d5d0cc92eE*
.text._ZN5proto9transport4link6Writer13give_up_after17h*
.text._ZN5proto9transport4link6Writer5flush28_$u7b$$u7*17h2460a3b09b2c2281E*
.text._ZN5proto9transport4link6Writer9try_flush17h*
.text._ZN5proto9transport4link8register17h*
.text._ZN5proto9transport5local8Listener11bind_openly28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5proto9transport5local8Listener4bind17h*
.text._ZN5proto9transport5local8Listener8to_tokio17h*
.text._ZN5proto9transport6dialer6Dialer3new17h*
.text._ZN5proto9transport6dialer6Dialer4link28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5proto9transport6dialer6Dialer7connect17h*
.text._ZN5proto9transport6frames8Incoming15release_buffers17h*
.text._ZN5proto9transport6frames8Incoming9announced17h*
.text._ZN5proto9transport6frames8Outgoing4push28_$u7b$*17h50709479ba3e3b42E*
.text._ZN5proto9transport6frames8Outgoing4push28_$u7b$*17h9f815da2748a3b70E*
.text._ZN5proto9transport7channel7Channel10into_parts17h*
.text._ZN5proto9transport9forwarder7forward28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5proto9transport9forwarder9Forwarder5state17h*
.text._ZN5tokio2io8async_fd16AsyncFd$LT$T$GT$10take_inner17h*
.text._ZN5tokio2io8async_fd16AsyncFd$LT$T$GT$5ready28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5tokio3net3tcp6stream9TcpStream12new_accepted17h*
.text._ZN5tokio3net3tcp6stream9TcpStream8into_std17h*
.text._ZN5tokio4loom3std4rand4seed17h*
.text._ZN5tokio4sync15batch_semaphore9Semaphore18add_permits_locked17h*
.text._ZN5tokio4sync15batch_semaphore9Semaphore7release17h*
.text._ZN5tokio4sync4mpsc4list11Rx$LT$T$GT$3pop*17h1ee367c027edaff3E*
.text._ZN5tokio4sync4mpsc4list11Rx$LT$T$GT$3pop*17h523827e24ef1472dE*
.text._ZN5tokio4sync4mpsc4list11Rx$LT$T$GT$3pop*17h5d33d139d2772689E*
.text._ZN5tokio4sync4mpsc4list11Rx$LT$T$GT$7try_pop17h*
.text._ZN5tokio4sync4mpsc4list11Tx$LT$T$GT$10find_block17h*
.text._ZN5tokio4sync4mpsc5block14Block$LT$T$GT$3new17h*
.text._ZN5tokio4sync4mpsc9unbounded24UnboundedSender$LT$T$GT$4send17h*
.text._ZN5tokio4sync4task12atomic_waker11AtomicWaker15register_by_ref17h*
.text._ZN5tokio4sync5watch10big_notify9BigNotify8notified17h*
.text._ZN5tokio4sync6notify6Notify14notify_waiters17h*
.text._ZN5tokio4task4coop4stop17h*
.text._ZN5tokio4task5spawn5spawn*17h0e3ccb6f1ca74ff9E*
.text._ZN5tokio4task5spawn5spawn*17h2fe4a1820f633b55E*
.text._ZN5tokio4task5spawn5spawn*17h71ed9aea6d1c0fabE*
.text._ZN5tokio4task5spawn5spawn*17hc1d11a16c3c851b0E*
.text._ZN5tokio4time5sleep11sleep_until17h*
.text._ZN5tokio4time5sleep5Sleep11new_timeout17h*
.text._ZN5tokio4time5sleep5Sleep5reset17h*
.text._ZN5tokio4time7timeout10poll_delay17h*
.text._ZN5tokio4time8interval8Interval9poll_tick17h*
.text._ZN5tokio4time8interval8interval17h*
.text._ZN5tokio4util11linked_list19LinkedList$LT$L$GT$10push_front17h*
.text._ZN5tokio4util11linked_list19LinkedList$LT$L$GT$6remove17h*
.text._ZN5tokio4util4rand2rt16RngSeedGenerator9next_seed17h*
.text._ZN5tokio4util9wake_list8WakeList8wake_all17h*
.text._ZN5tokio6signal11make_future28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5tokio6signal4unix18signal_with_handle17h*
.text._ZN5tokio6signal4unix6signal17h*
.text._ZN5tokio6signal8RxFuture9poll_recv17h*
.text._ZN5tokio6signal8registry7Globals17register_listener17h*
.text._ZN5tokio6signal8registry7globals17h*
.text._ZN5tokio7process3imp17GlobalOrphanQueue12reap_orphans17h*
.text._ZN5tokio7process7Command11build_child17h*
.text._ZN5tokio7runtime2io12registration12Registration*17h43fbe6d0f1e675f9E*
.text._ZN5tokio7runtime2io12registration12Registration*17h91cf4c9de41707e8E*
.text._ZN5tokio7runtime2io12registration12Registration*17hc67aa009c2713599E*
.text._ZN5tokio7runtime2io12registration12Registration10poll_ready17h*
.text._ZN5tokio7runtime2io12registration12Registration12assume_ready17h*
.text._ZN5tokio7runtime2io12registration12Registration9readiness28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5tokio7runtime2io12scheduled_io11ScheduledIo15clear_readiness17h*
.text._ZN5tokio7runtime2io12scheduled_io11ScheduledIo4wake17h*
.text._ZN5tokio7runtime2io16registration_set15RegistrationSet10deregister17h*
.text._ZN5tokio7runtime2io16registration_set15RegistrationSet8allocate17h*
.text._ZN5tokio7runtime2io6driver6Driver4turn17h*
.text._ZN5tokio7runtime2io6driver6Handle17deregister_source17h*
.text._ZN5tokio7runtime2io6driver6Handle6unpark17h*
.text._ZN5tokio7runtime4task20UnownedTask$LT$S$GT$3run17h*
.text._ZN5tokio7runtime4task3raw15try_read_output*17h2659a715880dd672E*
.text._ZN5tokio7runtime4task3raw15try_read_output*17hca3a944ad83e5e1eE*
.text._ZN5tokio7runtime4task3raw15try_read_output*17he4e092f1ad01647fE*
.text._ZN5tokio7runtime4task3raw21drop_join_handle_slo*17h7cad21326dafcaf3E*
.text._ZN5tokio7runtime4task3raw21drop_join_handle_slo*17ha073c1ca9d25c6eeE*
.text._ZN5tokio7runtime4task3raw21drop_join_handle_slo*17hc6215fde8911fb7aE*
.text._ZN5tokio7runtime4task3raw21drop_join_handle_slo*17hd595cf548acc899aE*
.text._ZN5tokio7runtime4task3raw4poll*17h1393a9baaa06bf60E*
.text._ZN5tokio7runtime4task3raw4poll*17h15ec4acb6b95db1cE*
.text._ZN5tokio7runtime4task3raw4poll*17h1a2c023d82fa586fE*
.text._ZN5tokio7runtime4task3raw4poll*17h26f06e0f00615d12E*
.text._ZN5tokio7runtime4task3raw4poll*17h56bea2bea4ce5ff9E*
.text._ZN5tokio7runtime4task3raw4poll*17h719d875eef13075fE*
.text._ZN5tokio7runtime4task3raw4poll*17h9d420c748556aa92E*
.text._ZN5tokio7runtime4task3raw4poll*17haaf6a1e47552ab50E*
.text._ZN5tokio7runtime4task3raw4poll*17he8204c07d0392142E*
.text._ZN5tokio7runtime4task3raw4poll*17he8fa7a0e358c61f4E*
.text._ZN5tokio7runtime4task3raw4poll*17hedef2c7125fc876aE*
.text._ZN5tokio7runtime4task3raw4poll*17hfea130ab9c8afd3dE*
.text._ZN5tokio7runtime4task3raw7dealloc*17h398b2e45ddf76a22E*
.text._ZN5tokio7runtime4task3raw7dealloc*17h4245a7164e00a260E*
.text._ZN5tokio7runtime4task3raw7dealloc*17h793577acaa9deb9dE*
.text._ZN5tokio7runtime4task3raw7dealloc*17hb2e76a6ddf48641aE*
.text._ZN5tokio7runtime4task3raw8schedule17h*
.text._ZN5tokio7runtime4task4core17Core$LT$T$C$S$GT$9s*17h122997ef758bacc5E*
.text._ZN5tokio7runtime4task4core17Core$LT$T$C$S$GT$9s*17h3049d2d41c4a49fcE*
.text._ZN5tokio7runtime4task4core17Core$LT$T$C$S$GT$9s*17h41bba005b8f58250E*
.text._ZN5tokio7runtime4task4core17Core$LT$T$C$S$GT$9s*17h6458c8c55501449dE*
.text._ZN5tokio7runtime4task4core17Core$LT$T$C$S$GT$9s*17h71a9b6a594876ff7E*
.text._ZN5tokio7runtime4task4core17Core$LT$T$C$S$GT$9s*17h79f4c39540cb8f4bE*
.text._ZN5tokio7runtime4task4core17Core$LT$T$C$S$GT$9s*17h9309803772b855b5E*
.text._ZN5tokio7runtime4task4core17Core$LT$T$C$S$GT$9s*17hd12fff67c9a6039fE*
.text._ZN5tokio7runtime4task4core17Core$LT$T$C$S$GT$9s*17he306ee82f2fc97c6E*
.text._ZN5tokio7runtime4task4list19OwnedTasks$LT$S$GT$10bind_inner17h*
.text._ZN5tokio7runtime4task5state5State14set_join_waker17h*
.text._ZN5tokio7runtime4task5state5State18transition_to_idle17h*
.text._ZN5tokio7runtime4task5state5State21transition_to_running17h*
.text._ZN5tokio7runtime4task5state5State22transition_to_complete17h*
.text._ZN5tokio7runtime4task5state5State22transition_to_terminal17h*
.text._ZN5tokio7runtime4task5state5State26unset_waker_after_complete17h*
.text._ZN5tokio7runtime4task5state5State33transition_to_join_handle_dropped17h*
.text._ZN5tokio7runtime4task5waker10drop_waker17h*
.text._ZN5tokio7runtime4task5waker11clone_waker17h*
.text._ZN5tokio7runtime4task5waker11wake_by_ref17h*
.text._ZN5tokio7runtime4task5waker11wake_by_val17h*
.text._ZN5tokio7runtime4task7harness15can_read_output17h*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17h42bb87bcc531c3a9E*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17h5b01db6261a95e9aE*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17h77a995ee4ef9d644E*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17h79278b61d9144dcbE*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17h96aa9edf16130d35E*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17hc49268fa06bb5dacE*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17hce22a34696b3b0daE*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17hd4586a7424928479E*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17hdbb8781b048cc8ddE*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17hdebcb75e33293985E*
.text._ZN5tokio7runtime4task7harness9wake_join17h*
.text._ZN5tokio7runtime4task8new_task*17h02038023afeb687fE*
.text._ZN5tokio7runtime4task8new_task*17h2977636170029bc8E*
.text._ZN5tokio7runtime4task8new_task*17h717236eda0ea80d8E*
.text._ZN5tokio7runtime4task8new_task*17hcb8ab695da6973ecE*
.text._ZN5tokio7runtime4time54_$LT$impl$u20$tokio..runtime..time..handle..Handle$GT$10reregister17h*
.text._ZN5tokio7runtime4time54_$LT$impl$u20$tokio..runtime..time..handle..Handle$GT$12next_timeout17h*
.text._ZN5tokio7runtime4time54_$LT$impl$u20$tokio..runtime..time..handle..Handle$GT$15process_at_time17h*
.text._ZN5tokio7runtime4time54_$LT$impl$u20$tokio..runtime..time..handle..Handle$GT$7process17h*
.text._ZN5tokio7runtime4time5Inner4lock17h*
.text._ZN5tokio7runtime4time5entry1_91_$LT$impl$u20$core..ops..drop..Drop$u20$for$u20$tokio..runtime..time..entry..TimerEntry$GT$4drop17h*
.text._ZN5tokio7runtime4time5wheel5Wheel15next_expiration17h*
.text._ZN5tokio7runtime4time5wheel5Wheel6remove17h*
.text._ZN5tokio7runtime4time5wheel5level5Level15next_expiration17h*
.text._ZN5tokio7runtime4time6source10TimeSource16deadline_to_tick17h*
.text._ZN5tokio7runtime5Timer4init17h*
.text._ZN5tokio7runtime5Timer5reset17h*
.text._ZN5tokio7runtime6driver6Driver12park_timeout17h*
.text._ZN5tokio7runtime6driver6Driver3new17h*
.text._ZN5tokio7runtime6driver6Driver4park17h*
.text._ZN5tokio7runtime6driver6Handle6unpark17h*
.text._ZN5tokio7runtime6driver7IoStack12park_timeout17h*
.text._ZN5tokio7runtime6handle6Handle5enter17h*
.text._ZN5tokio7runtime6signal6Driver6handle17h*
.text._ZN5tokio7runtime6signal6Driver7process17h*
.text._ZN5tokio7runtime7builder7Builder3new17h*
.text._ZN5tokio7runtime7builder7Builder3new28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5tokio7runtime7builder7Builder5build17h*
.text._ZN5tokio7runtime7context12thread_rng_n17h*
.text._ZN5tokio7runtime7context14with_scheduler17h*
.text._ZN5tokio7runtime7context19set_current_task_id17h*
.text._ZN5tokio7runtime7context7current50_$LT$impl$u20$tokio..runtime..context..Context$GT$11set_current17h*
.text._ZN5tokio7runtime7metrics5batch12MetricsBatch30end_processing_scheduled_tasks17h*
.text._ZN5tokio7runtime7metrics6worker13WorkerMetrics13set_thread_id17h*
.text._ZN5tokio7runtime7process6Driver12park_timeout17h*
.text._ZN5tokio7runtime8blocking20create_blocking_pool17h*
.text._ZN5tokio7runtime8blocking4pool14spawn_blocking17h*
.text._ZN5tokio7runtime8blocking4pool7Spawner10spawn_task17h*
.text._ZN5tokio7runtime8blocking4pool7Spawner12spawn_thread17h*
.text._ZN5tokio7runtime9scheduler14current_thread10drop_waker17h*
.text._ZN5tokio7runtime9scheduler14current_thread11clone_waker17h*
.text._ZN5tokio7runtime9scheduler14current_thread11wake_by_ref17h*
.text._ZN5tokio7runtime9scheduler14current_thread11wake_by_val17h*
.text._ZN5tokio7runtime9scheduler14current_thread134_$LT$impl$u20$tokio..runtime..task..Schedule$u20$for$u20$alloc..sync..Arc$LT$tokio..runtime..scheduler..current_thread..Handle$GT$$GT$7release17h*
.text._ZN5tokio7runtime9scheduler14current_thread134_$LT$impl$u20$tokio..runtime..task..Schedule$u20$for$u20$alloc..sync..Arc$LT$tokio..runtime..scheduler..current_thread..Handle$GT$$GT$8schedule17h*
.text._ZN5tokio7runtime9scheduler14current_thread4Core9next_task17h*
.text._ZN5tokio7runtime9scheduler14current_thread7Context13park_internal17h*
.text._ZN5tokio7runtime9scheduler14current_thread7Context4park17h*
.text._ZN5tokio7runtime9scheduler14current_thread7Context8run_task17h*
.text._ZN5tokio7runtime9scheduler5defer5Defer4wake17h*
.text._ZN5tokio7runtime9scheduler6Handle7current17h*
.text._ZN5tokio7runtime9scheduler6inject15Inject$LT$T$GT$3pop17h*
.text._ZN5tokio7runtime9scheduler6inject15Inject$LT$T$GT$4push17h*
.text._ZN60_$LT$conf..extras..Gpu$u20$as$u20$core..default..Default$GT$7default17h*
.text._ZN61_$LT$proto..node..JobOnNode$u20$as$u20$core..clone..Clone$GT$5clone17h*
.text._ZN65_$LT$proto..ids..JobKey$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN65_$LT$proto..node..Share$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN65_$LT$proto..step..Usage$u20$as$u20$serde_co*17h873043c95f7c5d27E*
.text._ZN66_$LT$proto..ids..JobKey$u20$as$u20$serde_core..de..Deserialize$GT$11deserialize17h*
.text._ZN66_$LT$proto..ids..StepKey$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN66_$LT$proto..transport..opening..Opening$u20$as$u20$proto..Wire$GT$11encode_into17h*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h00c1261a10ada234E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h73688bef6a5507f7E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17haa98659d02c39ddeE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17he185c248debe5001E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17heae33b24d7b989f2E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hf08b2e292d693810E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hff8807c2079ff336E*
.text._ZN67_$LT$core..fmt..Arguments$u20$as$u20$tracing_core..field..Value$GT$6record17h*
.text._ZN67_$LT$proto..ids..StepKey$u20$as$u20$serde_c*17h8ca9507414f46da2E*
.text._ZN67_$LT$proto..node..StepEnd$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN69_$LT$conf..cgroup..CgroupConfig$u20$as$u20$core..default..Default$GT$7default17h*
.text._ZN6slurmd6daemon4Node3act17h*
.text._ZN6slurmd6daemon4Node4beat17h*
.text._ZN6slurmd6daemon4Node4send17h*
.text._ZN6slurmd6daemon4Node5hooks17h*
.text._ZN6slurmd6daemon4Node5route17h*
.text._ZN6slurmd6daemon4Node8register28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd6daemon4Node9send_held17h*
.text._ZN6slurmd6daemon4host4Host4with17h*
.text._ZN6slurmd6daemon4host4Host5close17h*
.text._ZN6slurmd6daemon4host4Host5equip17h*
.text._ZN6slurmd6daemon4host4Host7end_job17h*
.text._ZN6slurmd6daemon4host4Host8begin_as17h*
.text._ZN6slurmd6daemon5hooks3run28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd6daemon5hooks5Hooks4save28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd6daemon5hooks5Hooks6basics17h*
.text._ZN6slurmd6daemon5hooks5Hooks7prepare28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd6daemon5hooks5Hooks7release28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd6daemon5hooks5Hooks7run_all28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd6daemon5serve28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd6daemon5spool13make_passable17h*
.text._ZN6slurmd6daemon5spool5Spool11remove_step17h*
.text._ZN6slurmd6daemon5spool5Spool13remove_socket17h*
.text._ZN6slurmd6daemon5spool5Spool14retire_journal17h*
.text._ZN6slurmd6daemon5spool5Spool16set_socket_aside17h*
.text._ZN6slurmd6daemon5spool5Spool5names17h*
.text._ZN6slurmd6daemon5spool5Spool6folder17h*
.text._ZN6slurmd6daemon5spool5Spool6socket17h*
.text._ZN6slurmd6daemon5spool5Spool7address17h*
.text._ZN6slurmd6daemon5spool5Spool7connect17h*
.text._ZN6slurmd6daemon5spool5Spool7journal17h*
.text._ZN6slurmd6daemon5spool5Spool8job_file17h*
.text._ZN6slurmd6daemon5spool5Spool8save_job17h*
.text._ZN6slurmd6daemon5spool9this_boot17h*
.text._ZN6slurmd6daemon5watch14keep_when_idle28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd6daemon5watch5Watch3run28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd6daemon5watch5Watch4note17h*
.text._ZN6slurmd6daemon5watch5Watch4tell17h*
.text._ZN6slurmd6daemon5watch5spawn17h*
.text._ZN6slurmd6daemon6ledger15Recent$LT$K$GT$6insert17h*
.text._ZN6slurmd6daemon6ledger6Ledger10adopt_step17h*
.text._ZN6slurmd6daemon6ledger6Ledger14release_if_due17h*
.text._ZN6slurmd6daemon6ledger6Ledger4runs17h*
.text._ZN6slurmd6daemon6ledger6Ledger4send17h*
.text._ZN6slurmd6daemon6ledger6Ledger6handle17h*
.text._ZN6slurmd6daemon6ledger6Ledger7end_job17h*
.text._ZN6slurmd6daemon6ledger6Ledger7running17h*
.text._ZN6slurmd6daemon6ledger6Ledger8released17h*
.text._ZN6slurmd6daemon6spares14Shelf$LT$T$GT$10drop_stale17h*
.text._ZN6slurmd6daemon6spares14Shelf$LT$T$GT$3put17h*
.text._ZN6slurmd6daemon6spares5Spare6rename17h*
.text._ZN6slurmd6daemon6spares5Spare9set_aside17h*
.text._ZN6slurmd6daemon7network11stay_linked28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd6daemon7network15accept_commands28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd6daemon7network15accept_commands28_$u7b$$u7b$closure$u7d$$u7d$28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd6daemon7nursery7Nursery5order17h*
.text._ZN6slurmd6daemon7nursery7Nursery6socket17h*
.text._ZN6slurmd6daemon8identity4read17h*
.text._ZN6slurmd6daemon8identity9find_node17h*
.text._ZN6slurmd6packet4send*17hb6a22c658b88031cE*
.text._ZN6slurmd6packet7receive17h*
.text._ZN6slurmd7confine4cage1_84_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$slurmd..confine..cage..Cage$GT$9serialize17h*
.text._ZN6slurmd7confine5scope7shelter17h*
.text._ZN6slurmd7confine6cgroup4read17h*
.text._ZN6slurmd7confine6mounts2of17h*
.text._ZN6slurmd7confine7numbers17h*
.text._ZN6slurmd7confine8Confiner3new28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd7devices3mps41_$LT$impl$u20$slurmd..devices..Shared$GT$13stop_idle_mps17h*
.text._ZN6slurmd7devices5admit11plain_grant17h*
.text._ZN6slurmd7devices5admit4gpus17h*
.text._ZN6slurmd7devices5admit7resolve17h*
.text._ZN6slurmd7devices5grant12variables_of17h*
.text._ZN6slurmd7devices5grant1_86_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$slurmd..devices..grant..Grant$GT$9serialize17h*
.text._ZN6slurmd7devices5grant4list17h*
.text._ZN6slurmd7devices5state41_$LT$impl$u20$slurmd..devices..Shared$GT$5fault17h*
.text._ZN6slurmd7devices5state41_$LT$impl$u20$slurmd..devices..Shared$GT$5merge17h*
.text._ZN6slurmd7devices5state41_$LT$impl$u20$slurmd..devices..Shared$GT$6report17h*
.text._ZN6slurmd7devices5state41_$LT$impl$u20$slurmd..devices..Shared$GT$9source_of17h*
.text._ZN6slurmd7devices6Shared10survey_all17h*
.text._ZN6slurmd7devices6health41_$LT$impl$u20$slurmd..devices..Shared$GT$11check_files17h*
.text._ZN6slurmd7devices6health41_$LT$impl$u20$slurmd..devices..Shared$GT$13check_devices17h*
.text._ZN6slurmd7devices6health41_$LT$impl$u20$slurmd..devices..Shared$GT$13detected_gpus17h*
.text._ZN6slurmd7devices6ledger3Key2of17h*
.text._ZN6slurmd7devices6ledger6Ledger4save17h*
.text._ZN6slurmd7devices6ledger6Ledger8try_save17h*
.text._ZN6slurmd7devices6tuning41_$LT$impl$u20$slurmd..devices..Shared$GT$14restore_tuning17h*
.text._ZN6slurmd7devices7Devices10begin_step17h*
.text._ZN6slurmd7devices7Devices10supervised17h*
.text._ZN6slurmd7devices7Devices5usage17h*
.text._ZN6slurmd7devices7Devices5usage28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN6slurmd7devices7Devices7recover17h*
.text._ZN6slurmd7devices7Devices8end_step17h*
.text._ZN6slurmd7devices7monitor41_$LT$impl$u20$slurmd..devices..Shared$GT$14sample_devices17h*
.text._ZN6slurmd7devices7monitor41_$LT$impl$u20$slurmd..devices..Shared$GT$5pause17h*
.text._ZN6slurmd7devices8describe8hardware17h*
.text._ZN6slurmd7devices8for_node17h*
.text._ZN6slurmd7journal7Journal4open17h*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h0bbaebd107f42a86E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h0bc2355352e2dca2E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h12d9a7015334da3aE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h144e0062644b6a13E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h2144cfac28303dbcE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h2259b92c34e0b95fE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h3bc90914256553eaE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h5c766f025f1a8f93E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h6c46e77614bad109E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h6e6a3614df60d8e2E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h76c298c447813d58E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h875545ff2db46391E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h8d7251a1876411e0E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h949207fe74a0d6b8E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h9a2d81c65b009752E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hda7b726c07719320E*
.text._ZN71_$LT$core..hash..sip..Hasher$LT$S$GT$$u20$a*17hadcd83b5e3b3e432E*
.text._ZN71_$LT$slurmd..daemon..spares..Spare$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN72_$LT$$RF$mut$u20$I$u20$as$u20$core..iter..traits..iterator..Iterator$GT$8try_fold17h*
.text._ZN72_$LT$proto..device..NodeReport$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN74_$LT$alloc..sync..Arc$LT$T$GT$$u20$as$u20$core..convert..From$LT$T$GT$$GT$4from17h*
.text._ZN74_$LT$proto..device..DeviceReport$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN74_$LT$tokio..time..sleep..Sleep$u20$as$u20$core..future..future..Future$GT$4poll17h*
.text._ZN74_$LT$tokio..util..wake_list..WakeList$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN75_$LT$tokio..process..imp..Child$u20$as$u20$core..future..future..Future$GT$4poll17h*
.text._ZN77_$LT$tokio..runtime..task..Task$LT$S$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN77_$LT$tokio..task..coop..RestoreOnPending$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN78_$LT$tokio..sync..notify..Notified$u20$as$u20$core..future..future..Future$GT$4poll17h*
.text._ZN79_$LT$alloc..vec..drain..Drain$LT$T$C$A$GT$$*17h55e0f4829ae50cb5E*
.text._ZN79_$LT$alloc..vec..drain..Drain$LT$T$C$A$GT$$*17h81574c771c2d9041E*
.text._ZN79_$LT$hashbrown..raw..RawTable$LT$T$C$A$GT$$*17h24eb212f8ec77679E*
.text._ZN79_$LT$hashbrown..raw..RawTable$LT$T$C$A$GT$$*17hb4d9af42bd278d83E*
.text._ZN79_$LT$std..ffi..os_str..OsString$u20$as$u20$core..convert..From$LT$$RF$T$GT$$GT$4from17h*
.text._ZN79_$LT$tokio..sync..batch_semaphore..Acquire$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN7socket26socket6Socket3new17h*
.text._ZN7tracing15__macro_support12__is_enabled17h*
.text._ZN7trestle6client6dialer17h*
.text._ZN7trestle7daemons10configless6Source3new17h*
.text._ZN7trestle7daemons10configless6Source5first17h*
.text._ZN7trestle7daemons17warn_of_no_effect17h*
.text._ZN7trestle7daemons18configuration_path17h*
.text._ZN7trestle7daemons5start17h*
.text._ZN7trestle7daemons6slurmd3run17h*
.text._ZN7trestle7daemons6slurmd5serve17h*
.text._ZN7trestle7daemons7logging17h*
.text._ZN7trestle7daemons8absolute17h*
.text._ZN81_$LT$std..thread..lifecycle..Packet$LT$T$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN81_$LT$tokio..process..ChildDropGuard$LT$T$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN82_$LT$tokio..sync..mpsc..chan..Rx$LT$T$C$S$G*17h792cd673725ac990E*
.text._ZN82_$LT$tokio..sync..mpsc..chan..Rx$LT$T$C$S$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop28_$u7b$$u7b$closure$u7d$$u7d$18Guard$LT$T$C$S$GT$5drain17h*
.text._ZN82_$LT$tokio..sync..mpsc..chan..Tx$LT$T$C$S$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h6b6fcbf049de3822E*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h7316869ba8c40fdfE*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17he038261ac49e37daE*
.text._ZN83_$LT$std..sync..poison..mutex..Mutex$LT$T$GT$$u20$as$u20$core..default..Default$GT$7default17h*
.text._ZN84_$LT$tokio..sync..mpsc..chan..Chan$LT$T$C$S$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN85_$LT$tokio..runtime..io..scheduled_io..Readiness$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h11dcc73cb16a7005E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h3d443b233e2e9421E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h41074b988a547780E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h4c9064ac8131b592E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h5387f48367f397bbE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h5bed1082f76c850cE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h8aef5716faa61ab7E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h920b1039cf607fa9E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h938b31184bb5c646E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17ha63423d46ed601adE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hae7e3d50bfa616d0E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hbfd39804f327f030E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hcb5a61671c992e7eE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hcf363f31881b17d0E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hd3c309640aada0a3E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hf122a5eeea2cc1f9E*
.text._ZN86_$LT$tokio..sync..batch_semaphore..Acquire$u20$as$u20$core..future..future..Future$GT$4poll17h*
.text._ZN87_$LT$core..future..poll_fn..PollFn$LT$F$GT$*17h3d04d3a895aa8bf9E*
.text._ZN87_$LT$core..future..poll_fn..PollFn$LT$F$GT$*17ha1b7fec580c44131E*
.text._ZN87_$LT$tokio..io..poll_evented..PollEvented$L*17h63e0644869772c17E*
.text._ZN87_$LT$tokio..net..tcp..stream..TcpStream$u20$as$u20$tokio..io..async_read..AsyncRead$GT$9poll_read17h*
.text._ZN88_$LT$proto..service..log..Subscriber$u20$as$u20$tracing_core..subscriber..Subscriber$GT$5event17h*
.text._ZN88_$LT$tokio..runtime..io..registration..Registration$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17ha8d4801f09504b00E*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17hbc1d6c08454d897eE*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17he79bc6bfc1789dcaE*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17hecd656ac2b11aca7E*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17hf3f536799951ab3dE*
.text._ZN92_$LT$hashbrown..map..Iter$LT$K$C$V$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN92_$LT$tokio..runtime..io..scheduled_io..Readiness$u20$as$u20$core..future..future..Future$GT$4poll17h*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h0a887373453de166E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h39219637db545777E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h3a4045a4dcc8c5e5E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h58896fad458957b2E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h66525dfc73c927e0E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h6f178fe2a86b3676E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h83c37404679db676E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hc0011dd389744f17E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hc31c79091d811afdE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hde15e7b4ab512c06E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hebb825831986373cE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hf2c21dafbafa50a8E*
.text._ZN94_$LT$core..slice..iter..IterMut$LT$T$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4find17h*
.text._ZN94_$LT$std..sync..poison..rwlock..RwLockWriteGuard$LT$T$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN95_$LT$alloc..string..String$u20$as$u20$core..iter..traits..collect..FromIterator$LT$char$GT$$GT$9from_iter17h*
.text._ZN96_$LT$alloc..collections..btree..map..BTreeMap$LT$K$C$V$C$A$GT$$u20$as$u20$core..clone..Clone$GT$5clone17h*
.text._ZN96_$LT$tokio..runtime..task..join..JoinHandle$LT$T$GT$$u20$as$u20$core..future..future..Future$GT$4poll17h*
.text._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h171b852c0e3ee463E*
.text._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h4a89afe801bcdccbE*
.text._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h5d55939653df2c5dE*
.text._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h7817482c3966c0bfE*
.text._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17ha2530a2ee81abc2aE*
.text._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hae1b5da7ecc0e2e6E*
.text._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hda3936cd7822f44dE*
.text._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17he3d565db107440caE*
.text._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17h1494b70e8ac57aecE*
.text._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17h69c3c7db20844c36E*
.text._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17haa6784a21116a9d3E*
.text._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17he723662817772a00E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h00b1fdd818f466c8E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h0eb621da2f18ed9dE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h232fd9352a9f768bE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h3da29baf532d3cebE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h489414f09f618833E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h66f2a5d572ada5dfE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hac2ee656ae61f9b7E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17had7e71764305ab42E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hbe36daef638d3e9aE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hc2df9553afe7f106E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hf24ad90c08b00498E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hf5599a9eb32745afE*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17h0ad1da275722495cE*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17h3a2074d0a8849cb7E*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17h7bb6380d5a043fa6E*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17h8f9f8b476d3b7adbE*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17hb54ed76363d9d47cE*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17hce209004e4e6c1fdE*
.text._ZN9hashbrown3map28HashMap$LT$K$C$V$C$S$C$A$GT$6*17h55abab89c3699423E*
.text._ZN9hashbrown3map28HashMap$LT$K$C$V$C$S$C$A$GT$6*17hb21f4845e9e9064dE*
.text._ZN9hashbrown3map28HashMap$LT$K$C$V$C$S$C$A$GT$6remove17h*
.text._ZN9hashbrown3raw13RawTableInner17new_uninitialized17h*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserv*17h1a6d42fb6f49d05bE*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserv*17hd380867939b48d1dE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h03afd010575b7ad0E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h1bf2620b8d9bb0ceE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h3d00fd0d10e5733cE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h40a4044d69070533E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h76a89d9448af6551E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h7c85deff88988e56E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h83f02270d8d5f8a2E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hc2718e56ca29b99aE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17he32b5d6266a81eb2E*
.text._ZN9rmp_serde6decode7any_num*17hb55a09976845035eE*
.text._ZN9rmp_serde6encode11write_named17h*
.text.__mi_stat_adjust_decrease_mt
.text.__mi_stat_counter_increase
.text.__mi_stat_counter_increase_mt
.text.__mi_stat_decrease
.text.__mi_stat_decrease_mt
.text.__mi_stat_increase
.text.__mi_stat_increase_mt
.text.__popcountdi2
.text._mi_allocator_init
.text._mi_arena_id_none
.text._mi_arenas_alloc_aligned
.text._mi_arenas_collect
.text._mi_arenas_free
.text._mi_arenas_page_abandon
.text._mi_arenas_page_alloc
.text._mi_arenas_page_free
.text._mi_atomic_once_enter
.text._mi_atomic_once_release
.text._mi_auto_process_init
.text._mi_bin
.text._mi_bin_size
.text._mi_bitmap_forall_setc_ranges
.text._mi_bitmap_forall_setc_rangesn
.text._mi_clock_now
.text._mi_clock_start
.text._mi_deferred_free
.text._mi_getenv
.text._mi_is_heap_main
.text._mi_is_main_thread
.text._mi_is_redirected
.text._mi_malloc_generic
.text._mi_meta_free
.text._mi_meta_zalloc
.text._mi_option_get_fast
.text._mi_options_init
.text._mi_options_post_init
.text._mi_os_alloc
.text._mi_os_alloc_aligned
.text._mi_os_canuse_large_page
.text._mi_os_get_aligned_hint
.text._mi_os_good_alloc_size
.text._mi_os_has_overcommit
.text._mi_os_has_virtual_reserve
.text._mi_os_init
.text._mi_os_minimal_purge_size
.text._mi_os_numa_node
.text._mi_os_numa_node_count
.text._mi_os_page_size
.text._mi_os_purge_ex
.text._mi_os_reuse
.text._mi_os_secure_guard_page_set_at
.text._mi_os_secure_guard_page_set_before
.text._mi_os_secure_guard_page_size
.text._mi_os_virtual_address_bits
.text._mi_os_zalloc
.text._mi_page_abandon
.text._mi_page_free
.text._mi_page_free_collect
.text._mi_page_init
.text._mi_page_malloc_zero
.text._mi_page_map_init
.text._mi_page_map_register
.text._mi_page_map_unregister
.text._mi_page_retire
.text._mi_page_stats_bin
.text._mi_preloading
.text._mi_prim_alloc
.text._mi_prim_clock_now
.text._mi_prim_decommit
.text._mi_prim_getenv
.text._mi_prim_mem_init
.text._mi_prim_numa_node_count
.text._mi_prim_random_buf
.text._mi_prim_reuse
.text._mi_prim_thread_associate_default_theap
.text._mi_prim_thread_init_auto_done
.text._mi_prim_thread_is_in_threadpool
.text._mi_random_init
.text._mi_random_next
.text._mi_random_reinit_if_weak
.text._mi_snprintf
.text._mi_stats_init
.text._mi_stats_merge_into
.text._mi_strlcat
.text._mi_strlcpy
.text._mi_strlen
.text._mi_strnicmp
.text._mi_strnlen
.text._mi_strnstr
.text._mi_subproc
.text._mi_subproc_heap_main
.text._mi_theap_cached_set
.text._mi_theap_collect_abandon
.text._mi_theap_collect_retired
.text._mi_theap_create
.text._mi_theap_decref
.text._mi_theap_default_set
.text._mi_theap_free
.text._mi_theap_guarded_init
.text._mi_theap_init
.text._mi_theap_malloc_zero
.text._mi_theap_options_init
.text._mi_theap_random_next
.text._mi_theap_realloc_zero
.text._mi_thread_done
.text._mi_thread_id
.text._mi_thread_locals_init
.text._mi_thread_locals_thread_done
.text._mi_toupper
.text._mi_verbose_message
.text._mi_vsnprintf
.text.chacha_block
.text.mi_arena_from_index
.text.mi_arena_id_from_arena
.text.mi_arena_purge.*
.text.mi_arena_slice_start
.text.mi_arena_try_alloc_at
.text.mi_arena_try_purge_visitor
.text.mi_arenas_get_count
.text.mi_arenas_page_alloc_fresh
.text.mi_arenas_page_regular_alloc
.text.mi_arenas_try_alloc
.text.mi_arenas_try_find_free
.text.mi_bbitmap_init
.text.mi_bbitmap_setN
.text.mi_bbitmap_size
.text.mi_bbitmap_try_clearNC
.text.mi_bbitmap_try_find_and_clear
.text.mi_bbitmap_try_find_and_clear8
.text.mi_bbitmap_try_find_and_clearNX
.text.mi_bbitmap_unsafe_setN
.text.mi_bchunk_try_find_and_clear8
.text.mi_bchunk_try_find_and_clearNX
.text.mi_bchunk_xsetNC
.text.mi_bin
.text.mi_bitmap_clear
.text.mi_bitmap_clearN
.text.mi_bitmap_init
.text.mi_bitmap_popcountN
.text.mi_bitmap_set
.text.mi_bitmap_setN
.text.mi_bitmap_size
.text.mi_bitmap_unsafe_setN
.text.mi_free
.text.mi_good_size
.text.mi_heap_ensure_arena_pages
.text.mi_heap_main
.text.mi_heap_main_init.*
.text.mi_malloc_aligned
.text.mi_manage_os_memory_ex2
.text.mi_option_get
.text.mi_option_get_clamp
.text.mi_option_get_size
.text.mi_option_is_enabled
.text.mi_os_prim_alloc_at.*
.text.mi_out_num
.text.mi_page_extend_free.*
.text.mi_page_free_list_extend
.text.mi_page_fresh_alloc
.text.mi_page_map_set_range_prim
.text.mi_page_queue_find_free_ex
.text.mi_page_queue_remove
.text.mi_process_attach
.text.mi_process_init
.text.mi_pthread_done
.text.mi_random_init_ex
.text.mi_realloc_aligned
.text.mi_reserve_os_memory_ex2
.text.mi_stats_add.*
.text.mi_theap_collect_ex
.text.mi_theap_malloc_aligned
.text.mi_theap_malloc_zero_aligned_at_generic
.text.mi_theap_malloc_zero_aligned_at_overalloc
.text.mi_theap_umalloc
.text.mi_thread_init
.text.mi_tld_free
.text.mi_zalloc_aligned
.text.round
)
/* slurmctld */
*(
.text._RINvMNtCs*_4core3stre12trim_matchesNvMNtNtB5_4char7methodsc13is_whitespaceECs*_3std*
.text._RNCNvNtNtNtNtCs*_3std3sys6thread4unix7cgroups8quota_v1s0_0Bb_*
.text._RNvMNtNtCs*_3std6thread6scopedNtB2_9ScopeData29decrement_num_running_threads*
.text._RNvMNtNtNtCs*_3std4sync4mpmc7contextNtB2_7Context3new*
.text._RNvMs0_NtNtNtCs*_3std4sync4mpmc5wakerNtB5_9SyncWaker10disconnect*
.text._RNvMs0_NtNtNtCs*_3std4sync4mpmc5wakerNtB5_9SyncWaker10unregister*
.text._RNvMs0_NtNtNtCs*_3std4sync4mpmc5wakerNtB5_9SyncWaker6notify*
.text._RNvMs0_NtNtNtCs*_3std4sync4mpmc5wakerNtB5_9SyncWaker8register*
.text._RNvMs2_NtCs*_3std2fsNtB5_4File9sync_data*
.text._RNvMs7_NtNtCs*_3std3net3tcpNtB5_11TcpListener9try_clone*
.text._RNvMs_NtNtCs*_3std6thread6threadNtB4_6Thread4park*
.text._RNvNtCs*_5alloc5boxed14box_new_uninit*
.text._RNvNtNtCs*_3std6thread9functions21available_parallelism*
.text._RNvNtNtCs*_4core3str5count14do_count_chars*
.text._RNvNtNtNtNtCs*_3std2os4unix3net4addr11sockaddr_un*
.text._RNvXs0_NvMs_NtNtCs*_5alloc3ffi5c_strNtBa_7CString3newReNtB5_11SpecNewImpl13spec_new_impl*
.text._RNvXs1H_NtCs*_5alloc6stringxNtB6_12SpecToString14spec_to_string*
.text._RNvXs7_NtCs*_3std2fsRNtB5_4FileNtNtB7_2io4Read14read_to_string*
.text._RNvXsZ_NtCs*_5alloc6stringNtB5_6StringNtNtCs*_4core3fmt5Write9write_str*
.text._RNvXse_NtNtNtCs*_4core3fmt3num3impxNtB9_7Display3fmt*
.text._RNvXsk_NtCs*_4core3fmtcNtB5_7Display3fmt*
.text._RNvXsv_NtNtCs*_4core3str7patternNtB5_11StrSearcherNtB5_8Searcher10next_match*
.text._RNvYNCNvNtNtNtNtCs*_3std3sys6thread4unix7cgroups8quota_v10INtNtNtCs*_4core3ops8function6FnOnceTRNtNtBe_4path4PathEE9call_onceBe_*
.text._ZN100_$LT$imbl..nodes..btree..Iter$LT$K$C$V$C$P$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN100_$LT$rmp_serde..encode..Compound$LT$W$C$C$*17h1a3357222a3217b4E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h0a48c2fdd062bbaeE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h27ecc16d9138c9a6E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h301c6aebb4368c4aE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h5e83b3cd835fb931E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h8764583613b06924E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17h94e5204effecb6f1E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hc2b25982e38bc8c6E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hf004ecd79bf9be3aE*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hf004ff294bea3f33E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serial*17hf0dc1dad02aa17f3E*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serializer$LT$W$C$C$GT$$u20$as$u20$serde_core..ser..Serializer$GT$13serialize_i6417h*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serializer$LT$W$C$C$GT$$u20$as$u20$serde_core..ser..Serializer$GT$13serialize_u6417h*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serializer$LT$W$C$C$GT$$u20$as$u20$serde_core..ser..Serializer$GT$14serialize_bool17h*
.text._ZN102_$LT$$RF$mut$u20$rmp_serde..encode..Serializer$LT$W$C$C$GT$$u20$as$u20$serde_core..ser..Serializer$GT$16serialize_struct17h*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h035b2ea5a119fb0eE*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h19a75024c66313cfE*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h1d4abfcdf69f11a4E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h1d954137731344f7E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h215f512695552018E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h50745eef06a37570E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h70c7d394f5c3f569E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h78d4722ca7e648e6E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17h99ad0d385e49920aE*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17ha6ed2c3be22406c1E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17ha87641389c43c1eeE*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17hb674a26d4d39daa9E*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17hc2fdca50c4e82c7aE*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17hcc5dd9a10684364cE*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17hd800c37aea4e1a8dE*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17he84d9684a05f010eE*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C*17hfeb0ed3543196cd9E*
.text._ZN103_$LT$alloc..vec..into_iter..IntoIter$LT$T$C$A$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4fold17h*
.text._ZN104_$LT$alloc..collections..btree..set..Iter$LT$T$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN104_$LT$core..iter..adapters..cloned..Cloned$*17hba504c9ba5ebe60bE*
.text._ZN104_$LT$core..iter..adapters..copied..Copied$*17h7cb271e049876d82E*
.text._ZN104_$LT$core..iter..adapters..copied..Copied$*17hb7a7def5feb7f330E*
.text._ZN104_$LT$core..iter..adapters..copied..Copied$*17hd69796df512789f1E*
.text._ZN104_$LT$core..iter..adapters..copied..Copied$*17hddb4ca0d7d7380c9E*
.text._ZN104_$LT$core..iter..adapters..copied..Copied$*17he6e7b195f2744f28E*
.text._ZN104_$LT$core..iter..adapters..copied..Copied$*17hf75c7b6e00f7b3d6E*
.text._ZN104_$LT$ctld..store..saved..SavedNode$u20$as$u20$core..convert..From$LT$$RF$ctld..model..node..Node$GT$$GT$4from17h*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deseri*17hcda81e0ee936a4fcE*
.text._ZN105_$LT$$RF$mut$u20$rmp_serde..decode..Deserializer$LT$R$C$C$GT$$u20$as$u20$serde_core..de..Deserializer$GT$14deserialize_u817h*
.text._ZN105_$LT$alloc..collections..btree..set..Range$LT$T$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h0df0ff8323175fb0E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h4168613aea3d0f62E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h5ce54bf2ef50d693E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h6c2e53e66b29e860E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h6da76a83a65b3298E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h77c469f6303c7e78E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h7984fcb6326e7260E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h8b7fb23c946d8aadE*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17h9269f8bfcf895075E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17hb94bf22cb5995294E*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT*17hfef3f74bb667898dE*
.text._ZN106_$LT$core..iter..adapters..flatten..Flatte*17h2bf640a924b2debeE*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17h168c54069eae46d0E*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17h1b8d34b92a9cae78E*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17h1d86e0a4e20a9262E*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17h2ed74f24d9342a9dE*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17h709136c5d7a8363fE*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17h7cdc0e38c3148d89E*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17h8d9c5c0e877f4087E*
.text._ZN108_$LT$alloc..collections..btree..map..Iter$*17he8d656dcf609b668E*
.text._ZN108_$LT$core..iter..adapters..filter..Filter$*17hdfdadc847073395dE*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17hdbdc40e85f61f1f9E*
.text._ZN108_$LT$rmp_serde..encode..MaybeUnknownLength*17hf6ab4d07c8e593b5E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17h23b3fb09123f871cE*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17h356ed8939eb5d16eE*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17h37866aa32fafcb28E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17h37a2457ebc88ef26E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17h4a595f81e48361dbE*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17h61b40e5f9c5f96f8E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17h6c9a41d28e6e1b32E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17h7206e6ea4782d019E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17h8b77cb43f8e40a0cE*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17ha0014a5860fa1657E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17ha8977488e1836aecE*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17hab2e53961febf163E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17hb26dee1bb4e2cacfE*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17hc2c4a88d1a86947dE*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17hc84a62d5c3c3c627E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17hd0cabd77d5f862a9E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17hda14e98b1a89eaeeE*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17he722e72432da0d96E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17hecb3984fbb136b29E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17hfde3398d09ff4654E*
.text._ZN109_$LT$archery..shared_pointer..kind..arc..A*17hfe7c8e9f20ef343bE*
.text._ZN10serde_core2de5impls79_$LT$impl$u20$serde_co*17h8482724eb3ac2eacE*
.text._ZN10serde_core2de5impls82_$LT$impl$u20$serde_co*17h7e3a3aa94b751f04E*
.text._ZN10serde_core2de5impls82_$LT$impl$u20$serde_co*17hef270ecf02742cbcE*
.text._ZN10serde_core2de5impls84_$LT$impl$u20$serde_co*17h715aed09f2a8bdc2E*
.text._ZN10serde_core2de5impls84_$LT$impl$u20$serde_co*17hdeed74d97b1a0578E*
.text._ZN10serde_core2de5impls87_$LT$impl$u20$serde_co*17hff76a2e9e7fffcb7E*
.text._ZN10serde_core3ser5impls72_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$$LP$T0$C$T1$RP$$GT$9serialize17h*
.text._ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$a*17h0d018bde022a2ed6E*
.text._ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$a*17h2c228c89bca2004aE*
.text._ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$a*17h4a5151dbe14aa825E*
.text._ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$a*17h6cdc86f94b41fea9E*
.text._ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$a*17h7bcace3b45cc1436E*
.text._ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$a*17ha1728847912aad02E*
.text._ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$a*17ha6df11c03eb0433aE*
.text._ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$a*17hb21650f8ca7e8147E*
.text._ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$a*17hb87eac6bad494794E*
.text._ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$a*17hd9fc22666a5ab186E*
.text._ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$a*17hea5d235e1179aabdE*
.text._ZN114_$LT$core..iter..adapters..flatten..FlatMa*17h599cc075e5a20f26E*
.text._ZN115_$LT$core..iter..adapters..filter_map..Fil*17hdf5f3e57de86190aE*
.text._ZN116_$LT$alloc..collections..btree..map..IntoIter$LT$K$C$V$C$A$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN118_$LT$alloc..collections..btree..map..IntoValues$LT$K$C$V$C$A$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN11select_tres10allocation10Allocation6totals17h*
.text._ZN11select_tres10allocation10Allocation8node_set17h*
.text._ZN11select_tres10allocation11DeviceShare8is_whole17h*
.text._ZN11select_tres10allocation13describe_gres28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN11select_tres10allocation6Totals10gres_count17h*
.text._ZN11select_tres10allocation6Totals8add_gres17h*
.text._ZN11select_tres3fit3Fit12whole_device17h*
.text._ZN11select_tres3fit3Fit3new17h*
.text._ZN11select_tres3fit3Fit4need17h*
.text._ZN11select_tres3fit3Fit5check17h*
.text._ZN11select_tres3fit3Fit5share17h*
.text._ZN11select_tres3fit3Fit8capacity17h*
.text._ZN11select_tres3fit5cores39_$LT$impl$u20$select_tres..fit..Fit$GT$4fill17h*
.text._ZN11select_tres3fit5cores7Picking4take17h*
.text._ZN11select_tres3fit7devices12links_within17h*
.text._ZN11select_tres3fit7devices39_$LT$impl$u20$select_tres..fit..Fit$GT$6choose17h*
.text._ZN11select_tres3fit7devices4Walk4from17h*
.text._ZN11select_tres3fit7matcher5suits17h*
.text._ZN11select_tres3fit7matcher6source17h*
.text._ZN11select_tres3fit7matcher7Matcher10grains_for17h*
.text._ZN11select_tres3fit7matcher7Matcher3new17h*
.text._ZN11select_tres3fit7matcher7Matcher6grains17h*
.text._ZN11select_tres3fit7matcher7Matcher7cpus_of17h*
.text._ZN11select_tres3mix3Mix7outlook17h*
.text._ZN11select_tres3mix3Mix7refresh17h*
.text._ZN11select_tres4bits4Bits10difference17h*
.text._ZN11select_tres4bits4Bits10intersects17h*
.text._ZN11select_tres4bits4Bits10union_with17h*
.text._ZN11select_tres4bits4Bits12intersection17h*
.text._ZN11select_tres4bits4Bits5range17h*
.text._ZN11select_tres4bits4Bits6common17h*
.text._ZN11select_tres4bits4Bits6insert17h*
.text._ZN11select_tres4bits4Bits6lowest17h*
.text._ZN11select_tres4bits4Bits6remove17h*
.text._ZN11select_tres4bits4Bits8subtract17h*
.text._ZN11select_tres4bits4Bits9is_subset17h*
.text._ZN11select_tres4bits6Sparse5first17h*
.text._ZN11select_tres4bits6Sparse6insert17h*
.text._ZN11select_tres4bits6Sparse6remove17h*
.text._ZN11select_tres4bits6Sparse6within17h*
.text._ZN11select_tres4node4Node9free_with*17h4aa9ade98a998cb2E*
.text._ZN11select_tres4node4free4Free4idle17h*
.text._ZN11select_tres4node4free4Free7without17h*
.text._ZN11select_tres4node4free4Free9idle_gpus17h*
.text._ZN11select_tres4node4free4Free9take_gres17h*
.text._ZN11select_tres4node5class5Class7cpus_of17h*
.text._ZN11select_tres4plan4Plan11free_during17h*
.text._ZN11select_tres4plan4Plan5place17h*
.text._ZN11select_tres4plan4Plan7blocked17h*
.text._ZN11select_tres4plan5Sweep6review17h*
.text._ZN11select_tres4plan5Sweep9is_enough17h*
.text._ZN11select_tres4step47_$LT$impl$u20$select_tres..cluster..Cluster$GT$10place_step17h*
.text._ZN11select_tres4step47_$LT$impl$u20$select_tres..cluster..Cluster$GT$11place_sized17h*
.text._ZN11select_tres4step47_$LT$impl$u20$select_tres..cluster..Cluster$GT$7lay_out17h*
.text._ZN11select_tres4step4Site3fit17h*
.text._ZN11select_tres4step5tasks6Layout5tasks17h*
.text._ZN11select_tres4step6select17h*
.text._ZN11select_tres4step6sizing6Sizing3new17h*
.text._ZN11select_tres4step7inherit5merge17h*
.text._ZN11select_tres4step7inherit6counts17h*
.text._ZN11select_tres4step7inherit8mentions17h*
.text._ZN11select_tres6search47_$LT$impl$u20$select_tres..cluster..Cluster$GT$6search17h*
.text._ZN11select_tres6search47_$LT$impl$u20$select_tres..cluster..Cluster$GT$7attempt17h*
.text._ZN11select_tres6search47_$LT$impl$u20$select_tres..cluster..Cluster$GT$7attempt28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN11select_tres6search51_$LT$impl$u20$select_tres..request..shape..Span$GT$4goal17h*
.text._ZN11select_tres6search51_$LT$impl$u20$select_tres..request..shape..Span$GT$6narrow17h*
.text._ZN11select_tres6search5cover10even_share17h*
.text._ZN11select_tres6search5cover4Goal5cover17h*
.text._ZN11select_tres6search5cover4Pool3add17h*
.text._ZN11select_tres6search5cover4Pool6covers17h*
.text._ZN11select_tres6search5cover4most17h*
.text._ZN11select_tres6search5cover6Picker4sort17h*
.text._ZN11select_tres6search5cover6covers17h*
.text._ZN11select_tres6search6divide6divide17h*
.text._ZN11select_tres6search6supply3Lot3new17h*
.text._ZN11select_tres6search6supply3Lot5holds17h*
.text._ZN11select_tres6search6supply8Gatherer3lot17h*
.text._ZN11select_tres6search6supply8Gatherer6gather17h*
.text._ZN11select_tres6search7arrange8Arranger10on_network17h*
.text._ZN11select_tres6search7arrange8Arranger7arrange17h*
.text._ZN11select_tres6search7arrange8Arranger7counted17h*
.text._ZN11select_tres6search7arrange8Arranger8anywhere17h*
.text._ZN11select_tres7cluster5index5Index6insert17h*
.text._ZN11select_tres7cluster5index5Index6remove17h*
.text._ZN11select_tres7cluster7Cluster10set_closed17h*
.text._ZN11select_tres7cluster7Cluster10set_status17h*
.text._ZN11select_tres7cluster7Cluster4hold17h*
.text._ZN11select_tres7cluster7Cluster7release17h*
.text._ZN11select_tres7cluster7Cluster7set_end17h*
.text._ZN11select_tres7cluster7Cluster8nodes_of17h*
.text._ZN11select_tres7cluster7Cluster8set_node17h*
.text._ZN11select_tres7explain5never47_$LT$impl$u20$select_tres..cluster..Cluster$GT$14could_ever_fit17h*
.text._ZN11select_tres7explain5never47_$LT$impl$u20$select_tres..cluster..Cluster$GT$9fits_idle17h*
.text._ZN11select_tres7request10constraint10Constraint5names17h*
.text._ZN11select_tres7request10constraint10Constraint5parse17h*
.text._ZN11select_tres7request10constraint10Constraint6admits17h*
.text._ZN11select_tres7request12distribution12Distribution5parse17h*
.text._ZN11select_tres7request48_$LT$impl$u20$select_tres..request..ask..Ask$GT$8gpu_bind17h*
.text._ZN11select_tres7request48_$LT$impl$u20$select_tres..request..ask..Ask$GT$9tres_text17h*
.text._ZN11select_tres7request5shape4Want8is_share17h*
.text._ZN11select_tres7request5shape4Want9is_on_gpu17h*
.text._ZN11select_tres7request5shape5Shape4cpus17h*
.text._ZN11select_tres7request5shape5Shape4gpus17h*
.text._ZN11select_tres7request5shape5Shape4need17h*
.text._ZN11select_tres7request5shape5Shape5least17h*
.text._ZN11select_tres7request5shape5Shape6amount17h*
.text._ZN11select_tres7request5shape5Shape8tasks_in17h*
.text._ZN11select_tres7request5shape5Shape9uses_gpus17h*
.text._ZN11select_tres7request6counts6Counts8at_least17h*
.text._ZN11select_tres7request6counts6derive17h*
.text._ZN11select_tres7request6counts7bounded17h*
.text._ZN11select_tres7request7Request17min_cpus_per_node17h*
.text._ZN11select_tres7request7Request6ntasks17h*
.text._ZN11select_tres7request7Request6totals17h*
.text._ZN11select_tres7request7options6parsed17h*
.text._ZN11select_tres7request7options7Options10check_gres17h*
.text._ZN11select_tres7request7options7Options11check_pairs17h*
.text._ZN11select_tres7request7options7Options5parse17h*
.text._ZN11select_tres7request7options9exclusive17h*
.text._ZN11select_tres7request7resolve48_$LT$impl$u20$select_tres..request..ask..Ask$GT$14resolve_shared17h*
.text._ZN11select_tres7request7resolve48_$LT$impl$u20$select_tres..request..ask..Ask$GT$15resolve_options17h*
.text._ZN11select_tres7request7resolve48_$LT$impl$u20$select_tres..request..ask..Ask$GT$8warnings17h*
.text._ZN11select_tres7request7resolve6sorted17h*
.text._ZN120_$LT$alloc..collections..btree..set..BTreeSet$LT$T$GT$$u20$as$u20$core..iter..traits..collect..FromIterator$LT$T$GT$$GT$9from_iter17h*
.text._ZN123_$LT$alloc..collections..btree..map..Iter$LT$K$C$V$GT$$u20$as$u20$core..iter..traits..double_ended..DoubleEndedIterator$GT$9next_back17h*
.text._ZN124_$LT$arc_swap..strategy..hybrid..HybridStrategy$LT$Cfg$GT$$u20$as$u20$arc_swap..strategy..sealed..InnerStrategy$LT$T$GT$$GT$16wait_for_readers17h*
.text._ZN124_$LT$arc_swap..strategy..hybrid..HybridStrategy$LT$Cfg$GT$$u20$as$u20$arc_swap..strategy..sealed..InnerStrategy$LT$T$GT$$GT$4load28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN129_$LT$$u5b$core..mem..maybe_uninit..MaybeUn*17h0a9fed611f538670E*
.text._ZN129_$LT$$u5b$core..mem..maybe_uninit..MaybeUn*17h4f402743f1346182E*
.text._ZN129_$LT$$u5b$core..mem..maybe_uninit..MaybeUn*17h8be61357d295129eE*
.text._ZN132_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$alloc..vec..spec_extend..SpecExtend$LT$$RF$T$C$core..slice..iter..Iter$LT$T$GT$$GT$$GT$11spec_extend17h*
.text._ZN133_$LT$smallvec..SmallVec$LT$A$GT$$u20$as$u2*17h05b474e0eebc38f6E*
.text._ZN133_$LT$smallvec..SmallVec$LT$A$GT$$u20$as$u2*17h1b3cc06803e2e4eeE*
.text._ZN133_$LT$smallvec..SmallVec$LT$A$GT$$u20$as$u2*17h2d4fff0faac7b5b8E*
.text._ZN133_$LT$smallvec..SmallVec$LT$A$GT$$u20$as$u2*17h629482117b7cf247E*
.text._ZN133_$LT$smallvec..SmallVec$LT$A$GT$$u20$as$u2*17h7ec10336d06922f0E*
.text._ZN133_$LT$smallvec..SmallVec$LT$A$GT$$u20$as$u2*17hdf5e643ad6a52fc7E*
.text._ZN133_$LT$smallvec..SmallVec$LT$A$GT$$u20$as$u2*17he8ae31abd587c5a1E*
.text._ZN133_$LT$smallvec..SmallVec$LT$A$GT$$u20$as$u2*17hfaf1b62aeb1d343eE*
.text._ZN133_$LT$smallvec..SmallVec$LT$A$GT$$u20$as$u2*17hfb96e8bf45202053E*
.text._ZN142_$LT$alloc..vec..Vec$LT$T$C$A1$GT$$u20$as$*17h9d560e0fce1bf588E*
.text._ZN142_$LT$alloc..vec..Vec$LT$T$C$A1$GT$$u20$as$*17hf7d8f5ca9d83a0ccE*
.text._ZN154_$LT$proto.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..Request$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN162_$LT$proto..node.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..node..FromNode$GT$..deserialize..__Visitor$u20$as$u20$serde_core..de..Visitor$GT$10visit_enum17h*
.text._ZN163_$LT$proto..query.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..query..Request$GT$..deserialize..__Visitor$u20$as$u20$serde_core..de..Visitor$GT$10visit_enum17h*
.text._ZN164_$LT$proto..job.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..job..JobKind$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN167_$LT$proto..control.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..control..Request$GT$..deserialize..__Visitor$u20$as$u20$serde_core..de..Visitor$GT$10visit_enum17h*
.text._ZN167_$LT$proto..node.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..node..FromNode$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN168_$LT$proto..query.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..query..Request$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN172_$LT$proto..control.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..control..Request$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN174_$LT$proto..control.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..control..JobAction$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17h185b42e17d97ed01E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17h1d8c4d4cf0c248e5E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17h2482fdd9266f62b5E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17h31661683ca9b44c6E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17h4013b9dac26aadeaE*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17h47fd644558cc5511E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17h50db514b3bfbd696E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17h690da58f4ccbde55E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17h7d0eaf03e96ac33bE*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17h82365bf0dd3e812aE*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17h9e1ea93d4d28f538E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17haa0a5e4595428db4E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17hac03646284051317E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17hbb07cf9edc739b17E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17hc992923238e61e55E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17hcde81d884a3cfde6E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17hd1ccbeedbc655d9eE*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17hd2a6ae15595c87cbE*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17hde2e1311b0eea004E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17hebdd33d935d0a6a5E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17hf629c757ce3a3806E*
.text._ZN17imbl_sized_chunks11sized_chunk18Chunk$LT$A$*17hfa96a345a986ad50E*
.text._ZN194_$LT$proto..transport..opening.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..transport..opening..Opening$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_str17h*
.text._ZN3mio3net3uds8listener12UnixListener6accept17h*
.text._ZN3nix6unistd4User9from_name17h*
.text._ZN3nix6unistd5Group8from_gid17h*
.text._ZN3rmp6encode15write_array_len*17h49641c12047ab759E*
.text._ZN3rmp6encode3bin13write_bin_len*17h0a123a17a9d4ecceE*
.text._ZN3rmp6encode3bin13write_bin_len*17h13d4265647d25f5eE*
.text._ZN3rmp6encode3str9write_str*17h98a901faf73a20f9E*
.text._ZN3rmp6encode3str9write_str*17hb1f382bfc30da2ceE*
.text._ZN3rmp6encode4uint10write_pfix17h*
.text._ZN3rmp6encode4uint9write_u1617h*
.text._ZN3rmp6encode4uint9write_u3217h*
.text._ZN3rmp6marker6Marker5to_u817h*
.text._ZN3std2fs11OpenOptions4open17h*
.text._ZN3std2fs8metadata17h*
.text._ZN3std2io5Write9write_all*17hb86b727eb1370f54E*
.text._ZN3std3sys12thread_local6native4lazy20Storage$L*17h4dbb2583a97c977cE*
.text._ZN3std3sys12thread_local6native4lazy20Storage$L*17h96a42c15c4382854E*
.text._ZN3std3sys12thread_local6native4lazy7destroy17h*
.text._ZN3std3sys9backtrace28__rust_begin_short_backtr*17h3597314beef1ef48E*
.text._ZN3std3sys9backtrace28__rust_begin_short_backtr*17hb1c328e67db497b3E*
.text._ZN3std3sys9backtrace28__rust_begin_short_backtr*17hc2520a58cbf02bcfE*
.text._ZN3std4sync4mpmc15Sender$LT$T$GT$4send17h*
.text._ZN3std4sync4mpmc17Receiver$LT$T$GT$8try_recv17h*
.text._ZN3std4sync4mpmc4list16Channel$LT$T$GT$4recv28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN3std4sync4mpmc5array16Channel$LT$T$GT$4recv28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN3std4sync4mpsc7channel17h*
.text._ZN3std4sync4once4Once15call_once_force28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN3std4sync9once_lock17OnceLock$LT$T$GT$10initialize17h*
.text._ZN3std6thread9lifecycle18JoinInner$LT$T$GT$4join17h*
.text._ZN44_$LT$$RF$T$u20$as$u20$core..fmt..Display$GT*17h9bfcd9f51673796eE*
.text._ZN44_$LT$$RF$T$u20$as$u20$core..fmt..Display$GT*17haa3e33e85817c7cdE*
.text._ZN47_$LT$proto..Response$u20$as$u20$proto..Wire$GT$11encode_into17h*
.text._ZN48_$LT$A$u20$as$u20$core..slice..cmp..SliceOrd$GT$7compare17h*
.text._ZN4conf8hostlist8compress*17h620a512c1586aae6E*
.text._ZN4core3cmp21default_chaining_impl17h*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h00eb1fa070721c4aE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h080942dbcbd0c593E*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h0cae4ed5a2be8bcfE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h4bedac6cd2deac66E*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h7384794fa6dd67b6E*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h808fd0aeffb27648E*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17h9af1b218d4fb7a91E*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17hb4eabc942fb81fb0E*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17hbfc196045032748bE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17hc44c731c7cc74a3aE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17hdaca198abe5ad7cdE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17heb838e6b344245ecE*
.text._ZN4core3ops8function5impls79_$LT$impl$u20$core.*17hfa01b3a77a5ca69aE*
.text._ZN4core3ops8function6FnOnce40call_once$u7b$$u7b*17h295168f7c61e7f3fE*
.text._ZN4core3ops8function6FnOnce40call_once$u7b$$u7b*17h35e11b6bfdd4324fE*
.text._ZN4core3ops8function6FnOnce40call_once$u7b$$u7b*17hf704c6b19d5caf32E*
.text._ZN4core3ops8function6FnOnce9call_once*17h80a339f5f50c5f35E*
.text._ZN4core3ops8function6FnOnce9call_once*17hbc7979171240eb92E*
.text._ZN4core3ptr101drop_in_place$LT$alloc..vec..Vec$LT$alloc..vec..Vec$LT$ctld..store..saved..PartitionEdits$GT$$GT$$GT$17h*
.text._ZN4core3ptr103drop_in_place$LT$ctld..net..queries..view..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr103drop_in_place$LT$tokio..sync..semaphore..Semaphore..acquire_many_owned..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr104drop_in_place$LT$ctld..net..command..serve..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr106drop_in_place$LT$$LP$alloc..string..String$C$core..option..Option$LT$alloc..vec..Vec$LT$u8$GT$$GT$$RP$$GT$17h*
.text._ZN4core3ptr107drop_in_place$LT$imbl..ord..map..RangedIter$LT$u32$C$u32$C$archery..shared_pointer..kind..arc..ArcK$GT$$GT$17h*
.text._ZN4core3ptr110drop_in_place$LT$$LP$alloc..vec..Vec$LT$$BP$const$u20$i8$GT$$C$alloc..vec..Vec$LT$$BP$const$u20$i8$GT$$RP$$GT$17h*
.text._ZN4core3ptr111drop_in_place$LT$alloc..vec..into_iter..IntoIter$LT$alloc..vec..Vec$LT$ctld..store..saved..SavedJob$GT$$GT$$GT$17h*
.text._ZN4core3ptr115drop_in_place$LT$ctld..net..listen..$LT$impl$u20$ctld..net..Server$GT$..check_node..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr120drop_in_place$LT$core..result..Result$LT$select_tres..allocation..Allocation$C$select_tres..rejection..Rejection$GT$$GT$17h*
.text._ZN4core3ptr121drop_in_place$LT$$LP$alloc..sync..Arc$LT$select_tres..request..ask..Ask$GT$$C$alloc..string..String$C$bool$C$bool$RP$$GT$17h*
.text._ZN4core3ptr121drop_in_place$LT$tokio..time..timeout..Timeout$LT$proto..transport..link..Link..open..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr122drop_in_place$LT$core..option..Option$LT$ctld..net..routes..Outbox$LT$alloc..boxed..Box$LT$proto..Response$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr124drop_in_place$LT$$LP$$LP$u32$C$select_tres..node..spec..Status$C$bool$C$u32$RP$$C$select_tres..cluster..index..Shelf$RP$$GT$17h*
.text._ZN4core3ptr128drop_in_place$LT$alloc..collections..btree..map..BTreeMap$LT$u32$C$alloc..sync..Arc$LT$select_tres..node..free..Free$GT$$GT$$GT$17h*
.text._ZN4core3ptr131drop_in_place$LT$core..option..Option$LT$$LP$alloc..sync..Arc$LT$ctld..net..Server$GT$$C$tokio..runtime..handle..Handle$RP$$GT$$GT$17h*
.text._ZN4core3ptr131drop_in_place$LT$core..option..Option$LT$imbl..ord..map..Values$LT$u32$C$u32$C$archery..shared_pointer..kind..arc..ArcK$GT$$GT$$GT$17h*
.text._ZN4core3ptr131drop_in_place$LT$std..collections..hash..map..HashMap$LT$ctld..view..groups..Likeness$C$usize$C$foldhash..fast..RandomState$GT$$GT$17h*
.text._ZN4core3ptr134drop_in_place$LT$alloc..boxed..Box$LT$std..sync..mpmc..counter..Counter$LT$std..sync..mpmc..array..Channel$LT$$LP$$RP$$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr135drop_in_place$LT$$u5b$core..result..Result$LT$alloc..vec..Vec$LT$ctld..store..saved..SavedJob$GT$$C$rusqlite..error..Error$GT$$u5d$$GT$17h*
.text._ZN4core3ptr137drop_in_place$LT$imbl..vector..Iter$LT$alloc..sync..Arc$LT$ctld..model..node..Node$GT$$C$archery..shared_pointer..kind..arc..ArcK$GT$$GT$17h*
.text._ZN4core3ptr138drop_in_place$LT$alloc..collections..btree..map..IntoIter$LT$alloc..string..String$C$alloc..collections..btree..set_val..SetValZST$GT$$GT$17h*
.text._ZN4core3ptr146drop_in_place$LT$ctld..net..listen..$LT$impl$u20$ctld..net..Server$GT$..accept_local..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr146drop_in_place$LT$imbl..vector..Ge*17h6cf06b76da36f5e3E*
.text._ZN4core3ptr148drop_in_place$LT$core..iter..adapters..flatten..Flatten$LT$core..option..IntoIter$LT$alloc..collections..btree..set..BTreeSet$LT$u64$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr149drop_in_place$LT$alloc..vec..Vec$LT$alloc..vec..Vec$LT$$LP$ctld..core..wants..Want$C$alloc..sync..Arc$LT$ctld..policy..tres..Tres$GT$$RP$$GT$$GT$$GT$17h*
.text._ZN4core3ptr153drop_in_place$LT$imbl..ord..map..Values$LT$u32$C$alloc..sync..Arc$LT$select_tres..cluster..Members$GT$$C$archery..shared_pointer..kind..arc..ArcK$GT$$GT$17h*
.text._ZN4core3ptr153drop_in_place$LT$imbl..vector..VectorInner$LT$$LP$alloc..sync..Arc$LT$str$GT$$C$proto..step..Usage$RP$$C$archery..shared_pointer..kind..arc..ArcK$GT$$GT$17h*
.text._ZN4core3ptr154drop_in_place$LT$core..iter..adapters..flatten..Flatten$LT$core..option..IntoIter$LT$alloc..vec..Vec$LT$ctld..core..step_requests..Waiting$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr155drop_in_place$LT$imbl..vector..GenericVector$LT$$LP$alloc..sync..Arc$LT$str$GT$$C$proto..step..Usage$RP$$C$archery..shared_pointer..kind..arc..ArcK$GT$$GT$17h*
.text._ZN4core3ptr1579drop_in_place$LT$core..iter..adapters..map..Map$LT$core..iter..adapters..inspect..Inspect$LT$core..iter..adapters..filter..Filter$LT$core..iter..adapters..map..Map$LT$imbl..ord..map..Values$LT$u32$C$alloc..sync..Arc$LT$ctld..model..job..Job$GT$$C$archery..shared_pointer..kind..arc..ArcK$GT$$C$$LT$alloc..sync..Arc$LT$ctld..model..job..Job$GT$$u20$as$u20$core..convert..AsRef$LT$ctld..model..job..Job$GT$$GT$..as_ref$GT$$C$ctld..core..restore_jobs..$LT$impl$u20$ctld..core..Core$GT$..restore_jobs..$u7b$$u7b$closure$u7d$$u7d$$GT$$C$ctld..core..dependencies..Dependents..among$LT$core..iter..adapters..filter..Filter$LT$core..iter..adapters..map..Map$LT$imbl..ord..map..Values$LT$u32$C$alloc..sync..Arc$LT$ctld..model..job..Job$GT$$C$archery..shared_pointer..kind..arc..ArcK$GT$$C$$LT$alloc..sync..Arc$LT$ctld..model..job..Job$GT$$u20$as$u20$core..convert..AsRef$LT$ctld..model..job..Job$GT$$GT$..as_ref$GT$$C$ctld..core..restore_jobs..$LT$impl$u20$ctld..core..Core$GT$..restore_jobs..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$$C$ctld..core..dependencies..Dependents..among$LT$core..iter..adapters..filter..Filter$LT$core..iter..adapters..map..Map$LT$imbl..ord..map..Values$LT$u32$C$alloc..sync..Arc$LT$ctld..model..job..Job$GT$$C$archery..shared_pointer..kind..arc..ArcK$GT$$C$$LT$alloc..sync..Arc$LT$ctld..model..job..Job$GT$$u20$as$u20$core..convert..AsRef$LT$ctld..model..job..Job$GT$$GT$..as_ref$GT$$C$ctld..core..restore_jobs..$LT$impl$u20$ctld..core..Core$GT$..restore_jobs..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr172drop_in_place$LT$tokio..time..timeout..Timeout$LT$core..pin..Pin$LT$alloc..boxed..Box$LT$proto..transport..dialer..Auth..accept..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr175drop_in_place$LT$ctld..net..listen..$LT$impl$u20$ctld..net..Server$GT$..accept_local..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr189drop_in_place$LT$alloc..collections..btree..map..BTreeMap$LT$u32$C$$LP$alloc..sync..Arc$LT$select_tres..node..free..Free$GT$$C$smallvec..SmallVec$LT$$u5b$u32$u3b$$u20$4$u5d$$GT$$RP$$GT$$GT$17h*
.text._ZN4core3ptr237drop_in_place$LT$core..iter..adapters..map..Map$LT$alloc..vec..into_iter..IntoIter$LT$conf..partition..PartitionConfig$GT$$C$ctld..core..partitions..$LT$impl$u20$ctld..core..Core$GT$..index_partitions..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr244drop_in_place$LT$$LP$ctld..net..command..next..$u7b$$u7b$closure$u7d$$u7d$$C$tokio..sync..watch..Receiver$LT$$LP$$RP$$GT$..changed..$u7b$$u7b$closure$u7d$$u7d$$C$proto..transport..link..Reader..receive_frame..$u7b$$u7b$closure$u7d$$u7d$$RP$$GT$17h*
.text._ZN4core3ptr244drop_in_place$LT$alloc..collections..btree..dedup_sorted_iter..DedupSortedIter$LT$alloc..string..String$C$ctld..policy..PartitionRules$C$alloc..vec..into_iter..IntoIter$LT$$LP$alloc..string..String$C$ctld..policy..PartitionRules$RP$$GT$$GT$$GT$17h*
.text._ZN4core3ptr250drop_in_place$LT$tokio..runtime..task..core..Cell$LT$tokio..runtime..blocking..task..BlockingTask$LT$ctld..net..queries..view..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$$C$tokio..runtime..blocking..schedule..BlockingSchedule$GT$$GT$17h*
.text._ZN4core3ptr259drop_in_place$LT$tokio..runtime..task..core..Cell$LT$tokio..runtime..blocking..task..BlockingTask$LT$ctld..net..users..Users..identify..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$$C$tokio..runtime..blocking..schedule..BlockingSchedule$GT$$GT$17h*
.text._ZN4core3ptr274drop_in_place$LT$core..iter..adapters..filter..Filter$LT$imbl..ord..map..Values$LT$u32$C$alloc..sync..Arc$LT$select_tres..cluster..Members$GT$$C$archery..shared_pointer..kind..arc..ArcK$GT$$C$select_tres..search..supply..Gatherer..gather..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr277drop_in_place$LT$core..option..Option$LT$core..result..Result$LT$alloc..vec..Vec$LT$core..result..Result$LT$alloc..vec..Vec$LT$ctld..store..saved..SavedJob$GT$$C$rusqlite..error..Error$GT$$GT$$C$alloc..boxed..Box$LT$dyn$u20$core..any..Any$u2b$core..marker..Send$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr287drop_in_place$LT$alloc..boxed..Box$LT$tokio..runtime..task..core..Cell$LT$ctld..net..listen..$LT$impl$u20$ctld..net..Server$GT$..accept_local..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$C$alloc..sync..Arc$LT$tokio..runtime..scheduler..current_thread..Handle$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr304drop_in_place$LT$core..iter..adapters..peekable..Peekable$LT$core..iter..adapters..map..Map$LT$core..iter..adapters..copied..Copied$LT$imbl..ord..set..Iter$LT$$LP$i64$C$u64$RP$$C$archery..shared_pointer..kind..arc..ArcK$GT$$GT$$C$select_tres..plan..Plan..earliest..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr307drop_in_place$LT$core..cell..UnsafeCell$LT$core..option..Option$LT$core..result..Result$LT$alloc..vec..Vec$LT$core..result..Result$LT$alloc..vec..Vec$LT$ctld..store..saved..SavedJob$GT$$C$rusqlite..error..Error$GT$$GT$$C$alloc..boxed..Box$LT$dyn$u20$core..any..Any$u2b$core..marker..Send$GT$$GT$$GT$$GT$$GT$17h*
.text._ZN4core3ptr314drop_in_place$LT$core..iter..adapters..filter..Filter$LT$alloc..collections..btree..map..IntoValues$LT$u32$C$$LP$$RF$ctld..model..job..Job$C$core..option..Option$LT$ctld..model..task_set..TaskSet$GT$$RP$$GT$$C$ctld..view..jobs..$LT$impl$u20$ctld..view..access..View$GT$..choose..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr353drop_in_place$LT$core..iter..adapters..filter..Filter$LT$alloc..boxed..Box$LT$dyn$u20$core..iter..traits..iterator..Iterator$u2b$Item$u20$$u3d$$u20$$LP$$RF$ctld..model..job..Job$C$core..option..Option$LT$ctld..model..task_set..TaskSet$GT$$RP$$GT$$C$ctld..view..jobs..$LT$impl$u20$ctld..view..access..View$GT$..choose..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr36drop_in_place$LT$proto..Response$G*17h5b3bd57a2b2a09f2E*
.text._ZN4core3ptr388drop_in_place$LT$core..iter..adapters..map..Map$LT$core..iter..adapters..filter_map..FilterMap$LT$imbl..ord..set..RangedIter$LT$u32$C$archery..shared_pointer..kind..arc..ArcK$GT$$C$ctld..view..jobs..$LT$impl$u20$ctld..view..access..View$GT$..choose..$u7b$$u7b$closure$u7d$$u7d$$GT$$C$ctld..view..jobs..$LT$impl$u20$ctld..view..access..View$GT$..choose..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr38drop_in_place$LT$proto..job..Batch$GT$17h*
.text._ZN4core3ptr38drop_in_place$LT$proto..job..Grant$GT$17h*
.text._ZN4core3ptr39drop_in_place$LT$proto..node..Share$GT$17h*
.text._ZN4core3ptr405drop_in_place$LT$core..iter..adapters..flatten..Flatten$LT$core..iter..adapters..map..Map$LT$alloc..vec..into_iter..IntoIter$LT$std..thread..scoped..ScopedJoinHandle$LT$alloc..vec..Vec$LT$core..result..Result$LT$alloc..vec..Vec$LT$ctld..store..saved..SavedJob$GT$$C$rusqlite..error..Error$GT$$GT$$GT$$GT$$C$ctld..store..live_jobs..load..$u7b$$u7b$closure$u7d$$u7d$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr40drop_in_place$LT$ctld..store..Change$GT$17h*
.text._ZN4core3ptr40drop_in_place$LT$gres..request..Item$GT$17h*
.text._ZN4core3ptr40drop_in_place$LT$proto..node..ToNo*17haacb1dbc8f66a1b6E*
.text._ZN4core3ptr40drop_in_place$LT$proto..query..Rep*17h5e68e48cced916a3E*
.text._ZN4core3ptr40drop_in_place$LT$rusqlite..row..Rows$GT$17h*
.text._ZN4core3ptr41drop_in_place$LT$ctld..policy..Ledger$GT$17h*
.text._ZN4core3ptr427drop_in_place$LT$$LP$tokio..sync..mpsc..bounded..Receiver$LT$proto..node..ToNode$GT$..recv..$u7b$$u7b$closure$u7d$$u7d$$C$proto..transport..link..Writer..flush..$u7b$$u7b$closure$u7d$$u7d$$C$tokio..time..interval..Interval..tick..$u7b$$u7b$closure$u7d$$u7d$$C$proto..transport..link..Reader..receive_frame..$u7b$$u7b$closure$u7d$$u7d$$C$tokio..sync..watch..Receiver$LT$$LP$$RP$$GT$..changed..$u7b$$u7b$closure$u7d$$u7d$$RP$$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$proto..control..Event$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$proto..query..Request$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$select_tres..mix..Mix$GT$17h*
.text._ZN4core3ptr42drop_in_place$LT$std..io..error..Error$GT$17h*
.text._ZN4core3ptr43drop_in_place$LT$ctld..core..io..E*17hf4fc5535e1af02c2E*
.text._ZN4core3ptr43drop_in_place$LT$ctld..core..io..Output$GT$17h*
.text._ZN4core3ptr43drop_in_place$LT$proto..node..JobOnNode$GT$17h*
.text._ZN4core3ptr43drop_in_place$LT$proto..step..StepGrant$GT$17h*
.text._ZN4core3ptr43drop_in_place$LT$rusqlite..error..Error$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$conf..partition..Access$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$ctld..core..wants..Want$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$ctld..model..job..Owner$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$gres..discovery..Merged$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$gres..inventory..Device$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$proto..control..R*17h9ed19f817ffc37a6E*
.text._ZN4core3ptr44drop_in_place$LT$proto..transport..Error$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$select_tres..plan..Plan$GT$17h*
.text._ZN4core3ptr44drop_in_place$LT$select_tres..step..Site$GT$17h*
.text._ZN4core3ptr459drop_in_place$LT$alloc..collections..btree..dedup_sorted_iter..DedupSortedIter$LT$alloc..string..String$C$alloc..collections..btree..set_val..SetValZST$C$core..iter..adapters..map..Map$LT$core..array..iter..IntoIter$LT$alloc..string..String$C$1_usize$GT$$C$alloc..collections..btree..set..BTreeSet$LT$alloc..string..String$GT$..from_sorted_iter$LT$core..array..iter..IntoIter$LT$alloc..string..String$C$1_usize$GT$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$GT$17h*
.text._ZN4core3ptr45drop_in_place$LT$ctld..core..edits..Dirty$GT$17h*
.text._ZN4core3ptr45drop_in_place$LT$proto..step..StepRequest$GT$17h*
.text._ZN4core3ptr45drop_in_place$LT$select_tres..mix..Sample$GT$17h*
.text._ZN4core3ptr45drop_in_place$LT$select_tres..plan..Sweep$GT$17h*
.text._ZN4core3ptr46drop_in_place$LT$ctld..core..queue..Bucket$GT$17h*
.text._ZN4core3ptr46drop_in_place$LT$ctld..model..array..Array$GT$17h*
.text._ZN4core3ptr46drop_in_place$LT$gres..discovery..Findings$GT$17h*
.text._ZN4core3ptr46drop_in_place$LT$proto..control..J*17hc5e6bef9a0f90b86E*
.text._ZN4core3ptr46drop_in_place$LT$proto..control..JobAction$GT$17h*
.text._ZN4core3ptr47drop_in_place$LT$gres..inventory..Inventory$GT$17h*
.text._ZN4core3ptr47drop_in_place$LT$proto..query..job*17h9d7c4ed685ddf84aE*
.text._ZN4core3ptr47drop_in_place$LT$proto..query..job*17he8f8e074bd2f0f47E*
.text._ZN4core3ptr48drop_in_place$LT$ctld..core..wants..Prospect$GT$17h*
.text._ZN4core3ptr48drop_in_place$LT$proto..query..job*17ha2732158f7412067E*
.text._ZN4core3ptr48drop_in_place$LT$proto..resources.*17h0d0f96c22b70bce4E*
.text._ZN4core3ptr48drop_in_place$LT$proto..resources.*17h2bacaa2b9c980347E*
.text._ZN4core3ptr49drop_in_place$LT$ctld..core..planner..Planner$GT$17h*
.text._ZN4core3ptr49drop_in_place$LT$ctld..policy..PartitionRules$GT$17h*
.text._ZN4core3ptr49drop_in_place$LT$ctld..policy..meters..Meters$GT$17h*
.text._ZN4core3ptr49drop_in_place$LT$proto..query..nod*17h04d170deee32043dE*
.text._ZN4core3ptr49drop_in_place$LT$proto..transport..link..Link$GT$17h*
.text._ZN4core3ptr50drop_in_place$LT$ctld..store..saved..SavedNode$GT$17h*
.text._ZN4core3ptr50drop_in_place$LT$select_tres..clus*17h385dc0818dca51c1E*
.text._ZN4core3ptr50drop_in_place$LT$select_tres..node..free..Free$GT$17h*
.text._ZN4core3ptr50drop_in_place$LT$select_tres..step..StepLayout$GT$17h*
.text._ZN4core3ptr50drop_in_place$LT$std..sync..mpmc..waker..Waker$GT$17h*
.text._ZN4core3ptr51drop_in_place$LT$proto..transport..link..Reader$GT$17h*
.text._ZN4core3ptr51drop_in_place$LT$rusqlite..statement..Statement$GT$17h*
.text._ZN4core3ptr52drop_in_place$LT$ctld..model..snap*17h7abfe80d70ee82c5E*
.text._ZN4core3ptr52drop_in_place$LT$select_tres..allocation..Totals$GT$17h*
.text._ZN4core3ptr52drop_in_place$LT$tokio..time..interval..Interval$GT$17h*
.text._ZN4core3ptr53drop_in_place$LT$ctld..history..stored..StoredJob$GT$17h*
.text._ZN4core3ptr53drop_in_place$LT$ctld..net..command..Conversation$GT$17h*
.text._ZN4core3ptr53drop_in_place$LT$rusqlite..cache..CachedStatement$GT$17h*
.text._ZN4core3ptr53drop_in_place$LT$select_tres..search..supply..Lot$GT$17h*
.text._ZN4core3ptr53drop_in_place$LT$tokio..runtime..builder..Builder$GT$17h*
.text._ZN4core3ptr54drop_in_place$LT$$u5b$proto..control..Outcome$u5d$$GT$17h*
.text._ZN4core3ptr54drop_in_place$LT$ctld..history..stored..StoredStep$GT$17h*
.text._ZN4core3ptr54drop_in_place$LT$select_tres..fit..matcher..Source$GT$17h*
.text._ZN4core3ptr54drop_in_place$LT$select_tres..rejection..Rejection$GT$17h*
.text._ZN4core3ptr54drop_in_place$LT$select_tres..request..shape..Span$GT$17h*
.text._ZN4core3ptr54drop_in_place$LT$select_tres..step..sizing..Sizing$GT$17h*
.text._ZN4core3ptr55drop_in_place$LT$ctld..core..step_requests..Waiting$GT$17h*
.text._ZN4core3ptr55drop_in_place$LT$ctld..policy..directory..Directory$GT$17h*
.text._ZN4core3ptr55drop_in_place$LT$proto..transport..frames..Incoming$GT$17h*
.text._ZN4core3ptr55drop_in_place$LT$rusqlite..transaction..Transaction$GT$17h*
.text._ZN4core3ptr55drop_in_place$LT$select_tres..allocation..NodeShare$GT$17h*
.text._ZN4core3ptr55drop_in_place$LT$select_tres..request..shape..Shape$GT$17h*
.text._ZN4core3ptr56drop_in_place$LT$ctld..store..record..job..JobRecord$GT$17h*
.text._ZN4core3ptr56drop_in_place$LT$select_tres..request..ask..Defaults$GT$17h*
.text._ZN4core3ptr578drop_in_place$LT$core..iter..adapters..map..Map$LT$core..iter..adapters..flatten..Flatten$LT$core..iter..sources..from_fn..FromFn$LT$ctld..view..jobs..prefetched$LT$core..iter..adapters..map..Map$LT$imbl..ord..map..RangedIter$LT$u32$C$alloc..sync..Arc$LT$ctld..model..job..Job$GT$$C$archery..shared_pointer..kind..arc..ArcK$GT$$C$ctld..view..jobs..$LT$impl$u20$ctld..view..access..View$GT$..choose..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$$C$ctld..view..jobs..$LT$impl$u20$ctld..view..access..View$GT$..choose..$u7b$$u7b$closure$u7d$$u7d$$GT$$GT$17h*
.text._ZN4core3ptr57drop_in_place$LT$ctld..store..record..job..SpecRecord$GT$17h*
.text._ZN4core3ptr57drop_in_place$LT$ctld..store..record..run..StepRecord$GT$17h*
.text._ZN4core3ptr57drop_in_place$LT$proto..query..cluster..PartitionInfo$GT$17h*
.text._ZN4core3ptr57drop_in_place$LT$select_tres..allocation..DeviceShare$GT$17h*
.text._ZN4core3ptr57drop_in_place$LT$select_tres..request..counts..Stated$GT$17h*
.text._ZN4core3ptr58drop_in_place$LT$ctld..store..record..run..ShareRecord$GT$17h*
.text._ZN4core3ptr58drop_in_place$LT$rusqlite..raw_statement..RawStatement$GT$17h*
.text._ZN4core3ptr59drop_in_place$LT$select_tres..request..options..Options$GT$17h*
.text._ZN4core3ptr60drop_in_place$LT$$LP$u32$C$ctld..model..array..Array$RP$$GT$17h*
.text._ZN4core3ptr60drop_in_place$LT$ctld..store..record..job..DetailsRecord$GT$17h*
.text._ZN4core3ptr61drop_in_place$LT$alloc..vec..Vec$LT$gres..text..Entry$GT$$GT$17h*
.text._ZN4core3ptr61drop_in_place$LT$ctld..store..record..cluster..NodeRecord$GT$17h*
.text._ZN4core3ptr62drop_in_place$LT$ctld..store..record..run..PlacementRecord$GT$17h*
.text._ZN4core3ptr63drop_in_place$LT$alloc..vec..Vec$LT$gres..request..Item$GT$$GT$17h*
.text._ZN4core3ptr65drop_in_place$LT$$u5b$select_tres..allocation..GresCount$u5d$$GT$17h*
.text._ZN4core3ptr65drop_in_place$LT$alloc..vec..Vec$LT$proto..step..StepNode$GT$$GT$17h*
.text._ZN4core3ptr65drop_in_place$LT$select_tres..request..constraint..Constraint$GT$17h*
.text._ZN4core3ptr66drop_in_place$LT$alloc..vec..Vec$LT$proto..node..TaskShare$GT$$GT$17h*
.text._ZN4core3ptr66drop_in_place$LT$rustls..msgs..handshake..EncryptedClientHello$GT$17h*
.text._ZN4core3ptr67drop_in_place$LT$alloc..vec..Vec$LT$select_tres..step..Task$GT$$GT$17h*
.text._ZN4core3ptr67drop_in_place$LT$tokio..runtime..io..registration..Registration$GT$17h*
.text._ZN4core3ptr67drop_in_place$LT$tokio..sync..oneshot..Receiver$LT$$LP$$RP$$GT$$GT$17h*
.text._ZN4core3ptr68drop_in_place$LT$alloc..boxed..Box$LT$proto..node..StartStep$GT$$GT$17h*
.text._ZN4core3ptr72drop_in_place$LT$core..option..Option$LT$proto..node..BatchStart$GT$$GT$17h*
.text._ZN4core3ptr72drop_in_place$LT$ctld..net..node..serve..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr73drop_in_place$LT$alloc..boxed..Box$LT$proto..query..job..JobQuery$GT$$GT$17h*
.text._ZN4core3ptr73drop_in_place$LT$core..option..Option$LT$ctld..core..wants..Unfit$GT$$GT$17h*
.text._ZN4core3ptr73drop_in_place$LT$ctld..net..routes..Outbox$LT$proto..node..ToNode$GT$$GT$17h*
.text._ZN4core3ptr74drop_in_place$LT$core..option..Option$LT$ctld..model..node..Daemon$GT$$GT$17h*
.text._ZN4core3ptr74drop_in_place$LT$ctld..net..queries..view..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr75drop_in_place$LT$ctld..net..command..serve..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr75drop_in_place$LT$ctld..net..listen..accept..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr76drop_in_place$LT$core..option..Option$LT$ctld..core..backfill..Sweep$GT$$GT$17h*
.text._ZN4core3ptr76drop_in_place$LT$ctld..net..submit..prepare..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr77drop_in_place$LT$$LP$alloc..sync..Arc$LT$str$GT$$C$proto..step..Usage$RP$$GT$17h*
.text._ZN4core3ptr79drop_in_place$LT$alloc..vec..Vec$LT$$LP$alloc..string..String$C$u32$RP$$GT$$GT$17h*
.text._ZN4core3ptr81drop_in_place$LT$alloc..vec..into_iter..IntoIter$LT$ctld..core..io..Input$GT$$GT$17h*
.text._ZN4core3ptr81drop_in_place$LT$proto..transport..local..accept..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr82drop_in_place$LT$alloc..vec..into_iter..IntoIter$LT$ctld..core..io..Effect$GT$$GT$17h*
.text._ZN4core3ptr83drop_in_place$LT$ctld..net..users..Users..identify..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr84drop_in_place$LT$core..option..Option$LT$ctld..store..record..run..RunRecord$GT$$GT$17h*
.text._ZN4core3ptr84drop_in_place$LT$proto..transport..link..Link..open..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr85drop_in_place$LT$alloc..vec..drain..Drain$LT$select_tres..search..supply..Lot$GT$$GT$17h*
.text._ZN4core3ptr85drop_in_place$LT$core..option..Option$LT$proto..accounting..history..Measured$GT$$GT$17h*
.text._ZN4core3ptr86drop_in_place$LT$alloc..vec..Vec$LT$$LP$ctld..policy..tres..TresName$C$u64$RP$$GT$$GT$17h*
.text._ZN4core3ptr86drop_in_place$LT$ctld..hooks..lua..SubmitScript..load..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr87drop_in_place$LT$ctld..net..command..Conversation..run..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr88drop_in_place$LT$ctld..hooks..lua..SubmitScript..reload..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr88drop_in_place$LT$proto..transport..dialer..Auth..accept..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr89drop_in_place$LT$ctld..net..command..Conversation..flush..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3ptr90drop_in_place$LT$core..result..Result$LT$$LP$$RP$$C$ctld..policy..enforce..Blocked$GT$$GT$17h*
.text._ZN4core3ptr90drop_in_place$LT$ctld..net..comman*17h02b745ba37020a59E*
.text._ZN4core3ptr91drop_in_place$LT$tokio..io..async_fd..AsyncFd$LT$proto..transport..channel..Channel$GT$$GT$17h*
.text._ZN4core3ptr95drop_in_place$LT$alloc..vec..into_iter..IntoIter$LT$$LP$alloc..string..String$C$u64$RP$$GT$$GT$17h*
.text._ZN4core3ptr95drop_in_place$LT$core..option..Option$LT$alloc..boxed..Box$LT$ctld..model..run..Run$GT$$GT$$GT$17h*
.text._ZN4core3ptr95drop_in_place$LT$proto..transport..link..Reader..receive_frame..$u7b$$u7b$closure$u7d$$u7d$$GT$17h*
.text._ZN4core3str21_$LT$impl$u20$str$GT$12trim_matche*17h32320b134fcd4faeE*
.text._ZN4core3str21_$LT$impl$u20$str$GT$16trim_end_ma*17h96d18e6bd43e3f3cE*
.text._ZN4core3str21_$LT$impl$u20$str$GT$18trim_start_*17h38e526116e54657bE*
.text._ZN4core3str7pattern14TwoWaySearcher4next17h*
.text._ZN4core4hash11BuildHasher8hash_one*17h14b55b808c3c89e9E*
.text._ZN4core4hash11BuildHasher8hash_one*17h38aa7aa321449588E*
.text._ZN4core4hash11BuildHasher8hash_one*17h83b914fdfb63537cE*
.text._ZN4core4hash11BuildHasher8hash_one*17h9dffc91cffad9a05E*
.text._ZN4core4hash11BuildHasher8hash_one*17h9eea1e4e4d0e32e7E*
.text._ZN4core4hash11BuildHasher8hash_one*17hb97cf05e501544ebE*
.text._ZN4core4hash11BuildHasher8hash_one*17hba4ca42c314de083E*
.text._ZN4core4hash11BuildHasher8hash_one*17hc115f6a87374c15aE*
.text._ZN4core4hash11BuildHasher8hash_one*17hc25d83932089df6dE*
.text._ZN4core4hash4Hash10hash_slice17h*
.text._ZN4core4hash5impls60_$LT$impl$u20$core..hash..Hash$u20$for$u20$$LP$T$C$B$RP$$GT$4hash17h*
.text._ZN4core4iter6traits8iterator8Iterator12try_for_*17h13d4e4ce4cf024e2E*
.text._ZN4core4iter6traits8iterator8Iterator12try_for_*17h35998dfb4578e4feE*
.text._ZN4core4iter6traits8iterator8Iterator12try_for_*17h5a0c023003b3422cE*
.text._ZN4core4iter6traits8iterator8Iterator12try_for_*17h842fb3fbea66f4aeE*
.text._ZN4core4iter6traits8iterator8Iterator12try_for_*17h9fc6ee51d935e6c7E*
.text._ZN4core4iter6traits8iterator8Iterator12try_for_*17hc1e3ebd519049d71E*
.text._ZN4core4iter6traits8iterator8Iterator12try_for_*17hd097fd3d4fd4232cE*
.text._ZN4core4iter6traits8iterator8Iterator12try_for_*17hfc8cc1da19f75692E*
.text._ZN4core4iter6traits8iterator8Iterator8try_fold17h*
.text._ZN4core4iter8adapters11try_process*17h14807375960f781aE*
.text._ZN4core4iter8adapters11try_process*17ha1734e6b0d139b6dE*
.text._ZN4core4iter8adapters11try_process*17ha98e85d342414ed9E*
.text._ZN4core4iter8adapters3map12map_try_fold28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4core4iter8adapters7flatten26FlattenCompat$LT$I$C$U$GT$9iter_fold17h*
.text._ZN4core5array69_$LT$impl$u20$core..hash..Hash$u20$for$u20$$u5b$T$u3b$$u20$N$u5d$$GT$4hash17h*
.text._ZN4core5slice4sort6shared9smallsort25insertion_*17h29457b8704533819E*
.text._ZN4core5slice4sort6shared9smallsort25insertion_*17h4c078786978f09d0E*
.text._ZN4core5slice4sort6shared9smallsort25insertion_*17h7a8e8cc3bd92a058E*
.text._ZN4core5slice4sort6shared9smallsort25insertion_*17h7dfe24051b04d66fE*
.text._ZN4core5slice4sort6shared9smallsort25insertion_*17h8b53f067d56d3165E*
.text._ZN4core5slice4sort6shared9smallsort25insertion_*17h90ff4b7f57b717bbE*
.text._ZN4core5slice4sort6shared9smallsort25insertion_*17h92cdfa09a1c24e48E*
.text._ZN4core5slice4sort6shared9smallsort25insertion_*17hc2cf0a8974bbf441E*
.text._ZN4core5slice4sort6shared9smallsort25insertion_*17hea8a0599f8bbe1ebE*
.text._ZN4ctld3net4node5input17h*
.text._ZN4ctld3net5users4User13count_request17h*
.text._ZN4ctld3net5users5Users5admit17h*
.text._ZN4ctld3net5users5Users8identify28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld3net6Server3new17h*
.text._ZN4ctld3net6listen35_$LT$impl$u20$ctld..net..Server$GT$12accept_local28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld3net6listen35_$LT$impl$u20$ctld..net..Server$GT$12accept_local28_$u7b$$u7b$closure$u7d$$u7d$28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld3net6listen35_$LT$impl$u20$ctld..net..Server$GT$13accept_remote28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld3net6listen35_$LT$impl$u20$ctld..net..Server$GT$13accept_remote28_$u7b$$u7b$closure$u7d$$u7d$28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld3net6listen35_$LT$impl$u20$ctld..net..Server$GT$6listen17h*
.text._ZN4ctld3net6listen7bind_to17h*
.text._ZN4ctld3net6portal6Portal4open17h*
.text._ZN4ctld3net6routes14Table$LT$T$GT$4send17h*
.text._ZN4ctld3net6routes14Table$LT$T$GT$5close17h*
.text._ZN4ctld3net6routes6Routes12open_command17h*
.text._ZN4ctld3net6submit13check_options17h*
.text._ZN4ctld3net6submit13check_request17h*
.text._ZN4ctld3net6submit6within17h*
.text._ZN4ctld3net7command12Conversation5flush28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld3net7command12Conversation6handle28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld3net7command4next28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld3net7command5serve28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld3net7queries6encode17h*
.text._ZN4ctld4core10partitions34_$LT$impl$u20$ctld..core..Core$GT$14index_topology17h*
.text._ZN4ctld4core10partitions34_$LT$impl$u20$ctld..core..Core$GT$14nodes_matching17h*
.text._ZN4ctld4core10partitions34_$LT$impl$u20$ctld..core..Core$GT$16configure_ledger17h*
.text._ZN4ctld4core10partitions34_$LT$impl$u20$ctld..core..Core$GT$16index_partitions17h*
.text._ZN4ctld4core11environment34_$LT$impl$u20$ctld..core..Core$GT$15job_environment17h*
.text._ZN4ctld4core11environment34_$LT$impl$u20$ctld..core..Core$GT$15own_environment17h*
.text._ZN4ctld4core11environment9Variables3set17h*
.text._ZN4ctld4core11environment9Variables8set_both17h*
.text._ZN4ctld4core11environment9Variables9set_bytes17h*
.text._ZN4ctld4core12dependencies10Dependents2of17h*
.text._ZN4ctld4core12dependencies10Dependents3add17h*
.text._ZN4ctld4core12dependencies10Dependents6remove17h*
.text._ZN4ctld4core12dependencies10Dependents9add_terms17h*
.text._ZN4ctld4core12dependencies12namesake_key17h*
.text._ZN4ctld4core12dependencies34_$LT$impl$u20$ctld..core..Core$GT$14wake_namesakes17h*
.text._ZN4ctld4core12dependencies34_$LT$impl$u20$ctld..core..Core$GT$15wake_dependents17h*
.text._ZN4ctld4core12registration34_$LT$impl$u20$ctld..core..Core$GT$8register17h*
.text._ZN4ctld4core12reservations34_$LT$impl$u20$ctld..core..Core$GT$10candidates17h*
.text._ZN4ctld4core12reservations34_$LT$impl$u20$ctld..core..Core$GT$16reserved_against17h*
.text._ZN4ctld4core12reservations34_$LT$impl$u20$ctld..core..Core$GT$18index_reservations17h*
.text._ZN4ctld4core12reservations34_$LT$impl$u20$ctld..core..Core$GT$20reserved_nodes_stall17h*
.text._ZN4ctld4core13step_requests34_$LT$impl$u20$ctld..core..Core$GT$12request_step17h*
.text._ZN4ctld4core13step_requests34_$LT$impl$u20$ctld..core..Core$GT$19serve_step_requests17h*
.text._ZN4ctld4core13step_requests34_$LT$impl$u20$ctld..core..Core$GT$8try_step17h*
.text._ZN4ctld4core13step_requests34_$LT$impl$u20$ctld..core..Core$GT$9read_part17h*
.text._ZN4ctld4core13step_requests6joined17h*
.text._ZN4ctld4core3het5place34_$LT$impl$u20$ctld..core..Core$GT$21policy_stall_together17h*
.text._ZN4ctld4core3het5place34_$LT$impl$u20$ctld..core..Core$GT$22service_stall_together17h*
.text._ZN4ctld4core4Core11next_wakeup17h*
.text._ZN4ctld4core4Core6handle17h*
.text._ZN4ctld4core4Core6settle17h*
.text._ZN4ctld4core4Core7advance17h*
.text._ZN4ctld4core4Core7request17h*
.text._ZN4ctld4core4Core8snapshot17h*
.text._ZN4ctld4core4mail34_$LT$impl$u20$ctld..core..Core$GT$4mail17h*
.text._ZN4ctld4core4mail5wants17h*
.text._ZN4ctld4core5alike14Alike$LT$T$GT$3get17h*
.text._ZN4ctld4core5edits34_$LT$impl$u20$ctld..core..Core$GT$12record_dirty17h*
.text._ZN4ctld4core5edits34_$LT$impl$u20$ctld..core..Core$GT$12take_job_ids17h*
.text._ZN4ctld4core5edits34_$LT$impl$u20$ctld..core..Core$GT$7add_job17h*
.text._ZN4ctld4core5edits34_$LT$impl$u20$ctld..core..Core$GT$7node_at17h*
.text._ZN4ctld4core5edits34_$LT$impl$u20$ctld..core..Core$GT$9node_name17h*
.text._ZN4ctld4core5nodes11capacity_of17h*
.text._ZN4ctld4core5nodes34_$LT$impl$u20$ctld..core..Core$GT$12spec_changed17h*
.text._ZN4ctld4core5nodes34_$LT$impl$u20$ctld..core..Core$GT$14closed_changed17h*
.text._ZN4ctld4core5nodes34_$LT$impl$u20$ctld..core..Core$GT$20availability_changed17h*
.text._ZN4ctld4core5nodes34_$LT$impl$u20$ctld..core..Core$GT$8add_node17h*
.text._ZN4ctld4core5power34_$LT$impl$u20$ctld..core..Core$GT$15set_power_timer17h*
.text._ZN4ctld4core5power34_$LT$impl$u20$ctld..core..Core$GT$18run_power_programs17h*
.text._ZN4ctld4core5power34_$LT$impl$u20$ctld..core..Core$GT$8power_up17h*
.text._ZN4ctld4core5queue4Rank2of17h*
.text._ZN4ctld4core5queue5Entry2of17h*
.text._ZN4ctld4core5queue5Queue13stalled_count17h*
.text._ZN4ctld4core5queue5Queue3add17h*
.text._ZN4ctld4core5queue5Queue4wake17h*
.text._ZN4ctld4core5queue5Queue5wakes17h*
.text._ZN4ctld4core5queue5Queue6rerank17h*
.text._ZN4ctld4core5steps10wire_share17h*
.text._ZN4ctld4core5steps12shell_layout17h*
.text._ZN4ctld4core5steps34_$LT$impl$u20$ctld..core..Core$GT$10start_step17h*
.text._ZN4ctld4core5steps34_$LT$impl$u20$ctld..core..Core$GT$10step_grant17h*
.text._ZN4ctld4core5steps34_$LT$impl$u20$ctld..core..Core$GT$10step_nodes28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld4core5steps34_$LT$impl$u20$ctld..core..Core$GT$11job_on_node17h*
.text._ZN4ctld4core5steps34_$LT$impl$u20$ctld..core..Core$GT$11step_secret17h*
.text._ZN4ctld4core5steps34_$LT$impl$u20$ctld..core..Core$GT$13enterable_job17h*
.text._ZN4ctld4core5steps34_$LT$impl$u20$ctld..core..Core$GT$8add_step17h*
.text._ZN4ctld4core5steps34_$LT$impl$u20$ctld..core..Core$GT$8new_step17h*
.text._ZN4ctld4core5steps34_$LT$impl$u20$ctld..core..Core$GT$9send_step17h*
.text._ZN4ctld4core5wants34_$LT$impl$u20$ctld..core..Core$GT$15partition_named17h*
.text._ZN4ctld4core5wants34_$LT$impl$u20$ctld..core..Core$GT$7want_in17h*
.text._ZN4ctld4core5wants34_$LT$impl$u20$ctld..core..Core$GT$9check_fit17h*
.text._ZN4ctld4core6arrays34_$LT$impl$u20$ctld..core..Core$GT$10join_array17h*
.text._ZN4ctld4core6arrays34_$LT$impl$u20$ctld..core..Core$GT$9set_apart17h*
.text._ZN4ctld4core6assess34_$LT$impl$u20$ctld..core..Core$GT$7dequeue17h*
.text._ZN4ctld4core6ending34_$LT$impl$u20$ctld..core..Core$GT$10end_job_at17h*
.text._ZN4ctld4core6ending34_$LT$impl$u20$ctld..core..Core$GT$10end_record17h*
.text._ZN4ctld4core6ending34_$LT$impl$u20$ctld..core..Core$GT$6finish17h*
.text._ZN4ctld4core6ending34_$LT$impl$u20$ctld..core..Core$GT$7release17h*
.text._ZN4ctld4core6health34_$LT$impl$u20$ctld..core..Core$GT$11take_report17h*
.text._ZN4ctld4core6health34_$LT$impl$u20$ctld..core..Core$GT$13close_devices17h*
.text._ZN4ctld4core6health34_$LT$impl$u20$ctld..core..Core$GT$14take_inventory17h*
.text._ZN4ctld4core6launch34_$LT$impl$u20$ctld..core..Core$GT$12send_prepare17h*
.text._ZN4ctld4core6launch34_$LT$impl$u20$ctld..core..Core$GT$13node_is_ready17h*
.text._ZN4ctld4core6launch34_$LT$impl$u20$ctld..core..Core$GT$21run_controller_prolog17h*
.text._ZN4ctld4core6launch34_$LT$impl$u20$ctld..core..Core$GT$6occupy17h*
.text._ZN4ctld4core6launch34_$LT$impl$u20$ctld..core..Core$GT$7proceed17h*
.text._ZN4ctld4core6shapes34_$LT$impl$u20$ctld..core..Core$GT$5named17h*
.text._ZN4ctld4core6shapes6Shapes6forget17h*
.text._ZN4ctld4core6shapes7tres_of17h*
.text._ZN4ctld4core6submit14partition_list17h*
.text._ZN4ctld4core6submit34_$LT$impl$u20$ctld..core..Core$GT$11check_entry17h*
.text._ZN4ctld4core6submit34_$LT$impl$u20$ctld..core..Core$GT$5admit17h*
.text._ZN4ctld4core6submit34_$LT$impl$u20$ctld..core..Core$GT$5draft17h*
.text._ZN4ctld4core6submit34_$LT$impl$u20$ctld..core..Core$GT$5enter17h*
.text._ZN4ctld4core6submit34_$LT$impl$u20$ctld..core..Core$GT$5route17h*
.text._ZN4ctld4core6submit34_$LT$impl$u20$ctld..core..Core$GT$6accept17h*
.text._ZN4ctld4core6submit34_$LT$impl$u20$ctld..core..Core$GT$9check_ask17h*
.text._ZN4ctld4core6timers6Timers3set17h*
.text._ZN4ctld4core6timers6Timers4next17h*
.text._ZN4ctld4core7actions34_$LT$impl$u20$ctld..core..Core$GT$10records_of17h*
.text._ZN4ctld4core7actions34_$LT$impl$u20$ctld..core..Core$GT$3act28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld4core7actions34_$LT$impl$u20$ctld..core..Core$GT$6act_on17h*
.text._ZN4ctld4core7actions34_$LT$impl$u20$ctld..core..Core$GT$7own_job17h*
.text._ZN4ctld4core7actions6passes17h*
.text._ZN4ctld4core7planner34_$LT$impl$u20$ctld..core..Core$GT$14earliest_alone17h*
.text._ZN4ctld4core7planner7Planner11start_again17h*
.text._ZN4ctld4core7planner7Planner3add17h*
.text._ZN4ctld4core7planner7Planner3new17h*
.text._ZN4ctld4core7planner7Planner8earliest17h*
.text._ZN4ctld4core7planner7Planner8plan_one17h*
.text._ZN4ctld4core7restore34_$LT$impl$u20$ctld..core..Core$GT$3new17h*
.text._ZN4ctld4core7restore34_$LT$impl$u20$ctld..core..Core$GT$5build17h*
.text._ZN4ctld4core7tallies13in_node_order17h*
.text._ZN4ctld4core7tallies34_$LT$impl$u20$ctld..core..Core$GT$13license_stall17h*
.text._ZN4ctld4core7tallies34_$LT$impl$u20$ctld..core..Core$GT$13read_licenses17h*
.text._ZN4ctld4core7tallies34_$LT$impl$u20$ctld..core..Core$GT$14hold_resources17h*
.text._ZN4ctld4core8backfill34_$LT$impl$u20$ctld..core..Core$GT$8backfill17h*
.text._ZN4ctld4core8sessions34_$LT$impl$u20$ctld..core..Core$GT$12session_gone17h*
.text._ZN4ctld4core8sessions34_$LT$impl$u20$ctld..core..Core$GT$6holder17h*
.text._ZN4ctld4core8sessions8Sessions2of17h*
.text._ZN4ctld4core8watchers34_$LT$impl$u20$ctld..core..Core$GT$11ended_event17h*
.text._ZN4ctld4core8watchers34_$LT$impl$u20$ctld..core..Core$GT$12announce_end17h*
.text._ZN4ctld4core8watchers34_$LT$impl$u20$ctld..core..Core$GT$14announce_grant17h*
.text._ZN4ctld4core8watchers34_$LT$impl$u20$ctld..core..Core$GT$14expect_watcher17h*
.text._ZN4ctld4core8watchers34_$LT$impl$u20$ctld..core..Core$GT$5grant17h*
.text._ZN4ctld4core8watchers8Watchers2of17h*
.text._ZN4ctld4core8watchers8Watchers6remove17h*
.text._ZN4ctld4core9deadlines34_$LT$impl$u20$ctld..core..Core$GT$8next_due17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$10note_risen17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$12schedule_now17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$13service_stall17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$15start_as_wanted17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$16own_policy_stall17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$16stalls_for_nodes17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$4pass17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$5scope17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$6launch17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$7prepare17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$7trimmed17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$8limit_on17h*
.text._ZN4ctld4core9scheduler34_$LT$impl$u20$ctld..core..Core$GT$9placement17h*
.text._ZN4ctld4core9scheduler9Scheduler13abandon_sweep17h*
.text._ZN4ctld4core9scheduler9Scheduler13nodes_changed17h*
.text._ZN4ctld4core9scheduler9Scheduler17resources_changed17h*
.text._ZN4ctld4core9scheduler9Scheduler9next_work17h*
.text._ZN4ctld4core9step_ends34_$LT$impl$u20$ctld..core..Core$GT$10close_step17h*
.text._ZN4ctld4core9step_ends34_$LT$impl$u20$ctld..core..Core$GT$13step_ended_on17h*
.text._ZN4ctld4core9step_ends34_$LT$impl$u20$ctld..core..Core$GT$14ending_by_exit17h*
.text._ZN4ctld4view4jobs42_$LT$impl$u20$ctld..view..access..View$GT$6choose17h*
.text._ZN4ctld4view4jobs42_$LT$impl$u20$ctld..view..access..View$GT$7summary17h*
.text._ZN4ctld4view4jobs42_$LT$impl$u20$ctld..view..access..View$GT$8targeted17h*
.text._ZN4ctld4view4jobs5Sieve6passes17h*
.text._ZN4ctld4view5nodes42_$LT$impl$u20$ctld..view..access..View$GT$11named_nodes17h*
.text._ZN4ctld4view5nodes42_$LT$impl$u20$ctld..view..access..View$GT$5nodes17h*
.text._ZN4ctld4view5nodes42_$LT$impl$u20$ctld..view..access..View$GT$6claims17h*
.text._ZN4ctld4view5nodes42_$LT$impl$u20$ctld..view..access..View$GT$8capacity17h*
.text._ZN4ctld4view5nodes5state17h*
.text._ZN4ctld4view6access4View15lists_partition17h*
.text._ZN4ctld4view6access4View8sees_job17h*
.text._ZN4ctld4view6answer17h*
.text._ZN4ctld4view7cluster12access_lists17h*
.text._ZN4ctld4view7cluster42_$LT$impl$u20$ctld..view..access..View$GT$10partitions17h*
.text._ZN4ctld4view7cluster42_$LT$impl$u20$ctld..view..access..View$GT$9partition17h*
.text._ZN4ctld5hooks8Programs3new17h*
.text._ZN4ctld5model3job3Job14stdout_pattern17h*
.text._ZN4ctld5model3job3Job9partition17h*
.text._ZN4ctld5model5array5Tasks6to_set17h*
.text._ZN4ctld5model7sharing9SpecParts5share17h*
.text._ZN4ctld5model8snapshot8Snapshot10node_named17h*
.text._ZN4ctld5model8snapshot8Snapshot11is_operator17h*
.text._ZN4ctld5model8snapshot8Snapshot11priority_in17h*
.text._ZN4ctld5model8snapshot8Snapshot6reason17h*
.text._ZN4ctld5model8snapshot8Snapshot7records17h*
.text._ZN4ctld5model8snapshot8Snapshot8priority17h*
.text._ZN4ctld5model8snapshot8Snapshot8steps_of17h*
.text._ZN4ctld5model8snapshot8Snapshot9partition17h*
.text._ZN4ctld5model8task_set7TaskSet12intersection17h*
.text._ZN4ctld5model8task_set7TaskSet4read17h*
.text._ZN4ctld5model8task_set7TaskSet6single17h*
.text._ZN4ctld5model8task_set7TaskSet7without17h*
.text._ZN4ctld5store5Store4load17h*
.text._ZN4ctld5store5Store4open17h*
.text._ZN4ctld5store5Store6commit28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld5store5saved4load17h*
.text._ZN4ctld5store5saved7records17h*
.text._ZN4ctld5store5write5apply17h*
.text._ZN4ctld5store5write5apply28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld5store6reader6Reader3new17h*
.text._ZN4ctld5store6record3run12positions_to17h*
.text._ZN4ctld5store6record3run7text_to17h*
.text._ZN4ctld5store6record5words1_94_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$ctld..store..record..words..CauseWord$GT$9serialize17h*
.text._ZN4ctld5store6record6encode17h*
.text._ZN4ctld5store6record7each_to17h*
.text._ZN4ctld5store6schema11mark_in_use17h*
.text._ZN4ctld5store6schema14create_private17h*
.text._ZN4ctld5store6schema17note_whether_open17h*
.text._ZN4ctld5store6schema19connect_sparing_log17h*
.text._ZN4ctld5store6schema5check17h*
.text._ZN4ctld5store6schema6create17h*
.text._ZN4ctld5store6schema6log_of17h*
.text._ZN4ctld5store6schema7connect17h*
.text._ZN4ctld5store6schema7migrate17h*
.text._ZN4ctld5store7payload10payload_of17h*
.text._ZN4ctld5store7payload4Blob3new17h*
.text._ZN4ctld5store7payload4Blob7add_use17h*
.text._ZN4ctld5store7payload7Payload3new17h*
.text._ZN4ctld5store8postgres6Server2of17h*
.text._ZN4ctld5store9live_jobs5Chunk6decode17h*
.text._ZN4ctld6daemon10Controller4term28_$u7b$$u7b$clo*17ha114f5fac629c1ceE*
.text._ZN4ctld6daemon10succession10Succession8try_open17h*
.text._ZN4ctld6daemon3hub3Hub15set_core_thread17h*
.text._ZN4ctld6daemon3hub3Hub3new17h*
.text._ZN4ctld6daemon3hub3Hub4send17h*
.text._ZN4ctld6daemon3hub3Hub8snapshot17h*
.text._ZN4ctld6daemon3run17h*
.text._ZN4ctld6daemon5spawn17h*
.text._ZN4ctld6daemon6writer4lock17h*
.text._ZN4ctld6daemon6writer6Writer5write17h*
.text._ZN4ctld6daemon6writer6Writer7release17h*
.text._ZN4ctld6daemon7Logging6follow17h*
.text._ZN4ctld6daemon7Signals3new17h*
.text._ZN4ctld6daemon7Signals4next28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4ctld6daemon7runtime17h*
.text._ZN4ctld6policy10fair_share38_$LT$impl$u20$ctld..policy..Ledger$GT$4rank17h*
.text._ZN4ctld6policy10fair_share38_$LT$impl$u20$ctld..policy..Ledger$GT$4tick17h*
.text._ZN4ctld6policy4rows38_$LT$impl$u20$ctld..policy..Ledger$GT$10take_dirty17h*
.text._ZN4ctld6policy4tres10exact_size17h*
.text._ZN4ctld6policy4tres4Tres2of17h*
.text._ZN4ctld6policy4tres4Tres3add17h*
.text._ZN4ctld6policy4tres4Tres3get17h*
.text._ZN4ctld6policy4tres4Tres3set17h*
.text._ZN4ctld6policy4tres4Tres5place17h*
.text._ZN4ctld6policy4tres4Tres6remove17h*
.text._ZN4ctld6policy4tres4Tres7add_all17h*
.text._ZN4ctld6policy4tres4Tres9to_counts17h*
.text._ZN4ctld6policy4tres4bill17h*
.text._ZN4ctld6policy4tres8TresName3new17h*
.text._ZN4ctld6policy4tres8TresName4gres17h*
.text._ZN4ctld6policy6Ledger4bill17h*
.text._ZN4ctld6policy6Ledger5shown17h*
.text._ZN4ctld6policy6Ledger7restore17h*
.text._ZN4ctld6policy6Ledger7started17h*
.text._ZN4ctld6policy6meters5Meter3all17h*
.text._ZN4ctld6policy6meters6Meters15count_submitted17h*
.text._ZN4ctld6policy6meters6Meters3end17h*
.text._ZN4ctld6policy6meters6Meters4used17h*
.text._ZN4ctld6policy6meters6Meters5merge17h*
.text._ZN4ctld6policy6meters6Meters5start17h*
.text._ZN4ctld6policy6meters6Meters7load_of17h*
.text._ZN4ctld6policy7enforce38_$LT$impl$u20$ctld..policy..Ledger$GT$11check_start17h*
.text._ZN4ctld6policy7enforce5Rules3new17h*
.text._ZN4ctld6policy7enforce5Rules5check17h*
.text._ZN4ctld6policy7enforce5Rules6counts17h*
.text._ZN4ctld6policy7enforce5Rules6quotas17h*
.text._ZN4ctld6policy7preempt38_$LT$impl$u20$ctld..policy..Ledger$GT$11may_preempt17h*
.text._ZN4ctld6policy8priority38_$LT$impl$u20$ctld..policy..Ledger$GT$7factors17h*
.text._ZN4ctld6policy9admission38_$LT$impl$u20$ctld..policy..Ledger$GT$10exemptions17h*
.text._ZN4ctld6policy9admission38_$LT$impl$u20$ctld..policy..Ledger$GT$5admit17h*
.text._ZN4ctld6policy9admission38_$LT$impl$u20$ctld..policy..Ledger$GT$8standing17h*
.text._ZN4ctld6policy9admission38_$LT$impl$u20$ctld..policy..Ledger$GT$9admission17h*
.text._ZN4ctld6policy9directory9Directory15new_association17h*
.text._ZN4ctld6policy9directory9Directory3put17h*
.text._ZN4ctld7devices12drain_reason17h*
.text._ZN4ctld7devices9inventory17h*
.text._ZN4ctld7history7outages11record_node17h*
.text._ZN4ctld7history8describe10job_record17h*
.text._ZN4ctld7history8describe11step_record17h*
.text._ZN4ctld7history8describe7measure17h*
.text._ZN4ctld7history8describe7measure28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN4gres4text44_$LT$impl$u20$gres..inventory..Inventory$GT$12describe_use17h*
.text._ZN4gres4text5count17h*
.text._ZN4gres4text5label17h*
.text._ZN4gres4text7entries17h*
.text._ZN4gres7request10parse_gpus17h*
.text._ZN4gres7request11parse_count17h*
.text._ZN4gres7request12parse_amount17h*
.text._ZN4gres7request4Item4tres17h*
.text._ZN4gres7request4item17h*
.text._ZN4gres7request7is_word17h*
.text._ZN4gres9attribute10Conditions6misses17h*
.text._ZN4gres9inventory12kind_matches17h*
.text._ZN4gres9inventory9Inventory6totals17h*
.text._ZN4imbl3ord3map30GenericOrdMap$LT$K$C$V$C$P$GT$*17h0cd6be7f90a4f9c2E*
.text._ZN4imbl3ord3map30GenericOrdMap$LT$K$C$V$C$P$GT$*17h136a26ab695f8c8eE*
.text._ZN4imbl3ord3map30GenericOrdMap$LT$K$C$V$C$P$GT$*17h43e21c74a198f002E*
.text._ZN4imbl3ord3map30GenericOrdMap$LT$K$C$V$C$P$GT$*17h87bd933de9db3c8cE*
.text._ZN4imbl3ord3map30GenericOrdMap$LT$K$C$V$C$P$GT$*17h8913537b3516ff32E*
.text._ZN4imbl3ord3map30GenericOrdMap$LT$K$C$V$C$P$GT$*17ha3833d074f8029bbE*
.text._ZN4imbl3ord3map30GenericOrdMap$LT$K$C$V$C$P$GT$*17hb0a905eb631a8abaE*
.text._ZN4imbl3ord3map30GenericOrdMap$LT$K$C$V$C$P$GT$*17hbd21e97426a8981aE*
.text._ZN4imbl3ord3map30GenericOrdMap$LT$K$C$V$C$P$GT$*17hfa9a96984f6e6f79E*
.text._ZN4imbl3ord3map30GenericOrdMap$LT$K$C$V$C$P$GT$7get_mut17h*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$10lookup_mut17h*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17h0351c3bdfb9d6256E*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17h1904fc5e15469d85E*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17h3112d77be12a1321E*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17h3687b5bd271ebf8aE*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17h40ccb89cb504b4d8E*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17h600d561a4155cf7bE*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17h6d29cbe97b5d8fadE*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17h6eb13ca20f0ee13eE*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17h7a155bf520ea7aacE*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17h89c56cc2703f47ddE*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17h94748796cb669db3E*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17hb34b44535fb8c0b0E*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17hc32efc6eb0a5ce62E*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17hc9b92fe2668dca59E*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17hcdc2b116a3f575b2E*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17hee7410d9064829aaE*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6insert*17hf63aa1b7cc1d9e9dE*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6remove*17h419dc75b16084f98E*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6remove*17h8b239821d061cfceE*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6remove*17hc72e63245ea57bc7E*
.text._ZN4imbl5nodes5btree17Leaf$LT$K$C$V$GT$6remove*17hd32cc24fa1bc3ee7E*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$12pee*17h071e739e8634ca27E*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$12pee*17h0fc23c7530562e69E*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$12pee*17h14adc7bcfea5b17bE*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$12pee*17h3fd3d96aa1dd055aE*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$12pee*17h4bf7435f5463d11eE*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$12pee*17h6a42fba7aef4f91aE*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$12pee*17hac31adb78c527286E*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$12pee*17hbd43154033e06616E*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$12pee*17hc68115803cbb9e89E*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$12pee*17he08fa389e23fd502E*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$12pee*17hf4f5cfc69a8e82c2E*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$3new*17h2e3c37ce71ad3e2dE*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$3new*17h74f1c302c23900d0E*
.text._ZN4imbl5nodes5btree21Iter$LT$K$C$V$C$P$GT$3new*17h83b11f14ad56693eE*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$10lookup_mut17h*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$14new*17h63a02933eb76b791E*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$14new*17h93f9d7b7a389dff3E*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$6inse*17h17b13fbcb61d6dd9E*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$6inse*17h28d1f7694f59cffdE*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$6inse*17h2b7762f090b965a5E*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$6inse*17h619574d531eef72eE*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$6look*17h46570c9719a9aef9E*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$6look*17h479be477e8d7fd8eE*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$6look*17h5662c4cedb1655a4E*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$6look*17hc4a229d750efdb91E*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$6look*17hf0923ac895f0ad79E*
.text._ZN4imbl5nodes5btree21Node$LT$K$C$V$C$P$GT$6remove17h*
.text._ZN4imbl5nodes5btree23Branch$LT$K$C$V$C$P$GT$10l*17hfba4b13d2c81caafE*
.text._ZN4imbl5nodes5btree23Branch$LT$K$C$V$C$P$GT$12m*17h4efefb834e492d8dE*
.text._ZN4imbl5nodes5btree23Branch$LT$K$C$V$C$P$GT$25b*17hf7b2e2035c18bfc6E*
.text._ZN4imbl5nodes5btree23Branch$LT$K$C$V$C$P$GT$6in*17h774f6acaf37f3aadE*
.text._ZN4imbl5nodes5btree23Branch$LT$K$C$V$C$P$GT$6in*17hae5ba73f66219e4bE*
.text._ZN4imbl5nodes5btree23Branch$LT$K$C$V$C$P$GT$6in*17hf6f39716ae854604E*
.text._ZN4imbl5nodes5btree23Branch$LT$K$C$V$C$P$GT$6re*17ha12d5df08d8869a0E*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$11s*17h4c8f78e6b67e0d4eE*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$11s*17h78500eb949e5e66eE*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$11s*17hb2d8112d2607b777E*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$13s*17h1250953e7b4723b8E*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$13s*17h19adc73654bf4123E*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$13s*17h2233f96a909655e8E*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$13s*17h24c235f453031512E*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$13s*17h3bbb31b761de5f7dE*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$13s*17h5c746a0fcf47f7bfE*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$13s*17h7e834f1082aeda8aE*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$13s*17h8f081535d825a0a1E*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$13s*17h9c07b20ed3516732E*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$13s*17hdb49dcb796474556E*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$4ne*17h0012023204b768f7E*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$4ne*17h8ca7f6c39023275dE*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$4ne*17hc3834a12e9ce9d8dE*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$4ne*17hc8851f59f4b0d767E*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$4ne*17hf6a111fe5b96a6b1E*
.text._ZN4imbl5nodes5btree23Cursor$LT$K$C$V$C$P$GT$4pr*17h2393d9362139d4d4E*
.text._ZN4imbl6vector17Iter$LT$A$C$P$GT$3new17h*
.text._ZN4imbl6vector26GenericVector$LT$A$C$P$GT$3get17h*
.text._ZN4imbl6vector26GenericVector$LT$A$C$P$GT$7get_mut17h*
.text._ZN4imbl6vector26GenericVector$LT$A$C$P$GT$9push_back17h*
.text._ZN52_$LT$Q$u20$as$u20$hashbrown..Equivalent$LT$K$GT$$GT$10equivalent17h*
.text._ZN53_$LT$T$u20$as$u20$core..slice..cmp..SliceContains$GT$14slice_contains17h*
.text._ZN54_$LT$i64$u20$as$u20$rusqlite..types..to_sql..ToSql$GT$6to_sql17h*
.text._ZN54_$LT$u32$u20$as$u20$rusqlite..types..to_sql..ToSql$GT$6to_sql17h*
.text._ZN56_$LT$$RF$T$u20$as$u20$rusqlite..types..to_sql..ToSql$GT$6to_sql17h*
.text._ZN57_$LT$conf..error..Place$u20$as$u20$core..fmt..Display$GT$3fmt17h*
.text._ZN58_$LT$$LP$A$C$B$RP$$u20$as$u20$rusqlite..params..Params$GT$9__bind_in17h*
.text._ZN58_$LT$proto..ids..StepKey$u20$as$u20$core..fmt..Display$GT$3fmt17h*
.text._ZN59_$LT$ctld..policy..Ledger$u20$as$u20$core..clone..Clone$GT$5clone17h*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h00ebb735a837d482E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h1176be91f4caa88dE*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h1e8525de6f476a78E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h22b866b4010c15d4E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h2b6ce86361ce2c58E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h2b7b0df7e83b2179E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h31c01b634cbd98a2E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h3702d43a573e53a3E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h3f9fac9068ac3444E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h446906d45d4b6703E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h4522f3c974e7873fE*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h5432809c8dc5f286E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h571053d2f52144c2E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h59d1e0da4a904964E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h683a12cb92572542E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h70289601b6eeb19cE*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h87572eed854d5da4E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h8c4f64bde34d38cbE*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h9695d6b1ac552355E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h996cec36c1708416E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17h9fc50c654fa81317E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17ha0c1992d9214e4b5E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17ha2248ac0c4e612f5E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17hb8c1aad6ca25f5afE*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17hbb87defecdfebff9E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17hd1808d4b23bb15f9E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17hd18a33feedba8904E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17he9a68f3a3b279b2dE*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17hfd5c5fc5083045bfE*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$*17hffcf1b01e4995c46E*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$C$V$C$A$GT$5range17h*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$C$V$C$A$GT$6append17h*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$C$V$C$A$GT$7get_mut17h*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$C$V$C$A$GT$9pop_first17h*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h0a79254a2d658e97E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h1f931ad32b87e5bbE*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h20de9114c42cc510E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h26b3162e59aaedc1E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h35a007375ded5365E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h35b6cde7df522191E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h473e1ab0b81cbe8aE*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h4b8b82e77f3ac478E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h55fbe52316d594b6E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h57bdd8cda856f356E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h672ae74704d32e0aE*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h6b3020692ac9170bE*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h744b46c1112d2374E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17h83d04d9a1a8e701bE*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17ha0ddc39f80407049E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17hb21c1c3202cd0435E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17hbdd8c488ca058547E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17hcace9b4bfaf2c162E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17hcb56324be461ef8fE*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17hd97a7cce7882e766E*
.text._ZN5alloc11collections5btree3map25IntoIter$LT$K$*17hfb85592ad65811ceE*
.text._ZN5alloc11collections5btree3map5entry22Entry$LT$K$C$V$C$A$GT$14or_insert_with17h*
.text._ZN5alloc11collections5btree3map5entry22Entry$LT*17h4f9a85f2f9c50c5fE*
.text._ZN5alloc11collections5btree3map5entry28VacantEn*17h71b3bc72570e5d14E*
.text._ZN5alloc11collections5btree3map5entry28VacantEn*17hdc107a4fb589ff4eE*
.text._ZN5alloc11collections5btree4node115NodeRef$LT$a*17h3f96cf1f500ca979E*
.text._ZN5alloc11collections5btree4node115NodeRef$LT$a*17h96925375b73ef9ebE*
.text._ZN5alloc11collections5btree4node127NodeRef$LT$alloc..collections..btree..node..marker..Owned$C$K$C$V$C$alloc..collections..btree..node..marker..LeafOrInternal$GT$18pop_internal_level17h*
.text._ZN5alloc11collections5btree4node210Handle$LT$al*17h8646bcae1ed39ca2E*
.text._ZN5alloc11collections5btree4node29BalancingCont*17h02d54cd22f67d8dbE*
.text._ZN5alloc11collections5btree4node29BalancingCont*17h0438ae1f25e9cf7fE*
.text._ZN5alloc11collections5btree4node29BalancingCont*17h08307b51fa8ada02E*
.text._ZN5alloc11collections5btree4node29BalancingCont*17h1128c5dfa6d95710E*
.text._ZN5alloc11collections5btree4node29BalancingCont*17h4e415e9e80e7d999E*
.text._ZN5alloc11collections5btree4node29BalancingCont*17h65a32e55b04bd5baE*
.text._ZN5alloc11collections5btree4node29BalancingCont*17hcb090549a3b70ef2E*
.text._ZN5alloc11collections5btree4node29BalancingCont*17hdde50c9162884237E*
.text._ZN5alloc11collections5btree4node29BalancingCont*17he6422ff5e1861849E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17h1cd91b796a4047b7E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17h205a0bf22166dbd0E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17h2b638583dea15295E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17h344077c0c5793b37E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17h5d5511144618f679E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17h76b3106f48016d6fE*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17h954824feb8d87adeE*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17ha14022bab4b05152E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17ha6d75bc2a9ee6110E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17ha8111cb79e0c6d90E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17hbf554c34f16cc1ddE*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17hc28e061453df4079E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17hc8a4311c81636896E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17hc9747365a9068fffE*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17hcf35f811c8a5e3b0E*
.text._ZN5alloc11collections5btree6remove259_$LT$impl$*17he8f1800ecf593426E*
.text._ZN5alloc11collections5btree6remove269_$LT$impl$u20$alloc..collections..btree..node..Handle$LT$alloc..collections..btree..node..NodeRef$LT$alloc..collections..btree..node..marker..Mut$C$K$C$V$C$alloc..collections..btree..node..marker..LeafOrInternal$GT$$C$alloc..collections..btree..node..marker..KV$GT$$GT$18remove_kv_tracking17h*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17h5e59434187f31913E*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17h71802cbb092fd089E*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17hac0b2edf56cfdd28E*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17hcd4a0453a736133fE*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17hdcbfb628a5f19166E*
.text._ZN5alloc11collections5btree6search142_$LT$impl$*17hdd3a1c65dbecfb7aE*
.text._ZN5alloc11collections5btree6search91_$LT$impl$u20$alloc..collections..btree..node..NodeRef$LT$BorrowType$C$K$C$V$C$Type$GT$$GT$22find_lower_bound_index17h*
.text._ZN5alloc11collections5btree6search91_$LT$impl$u20$alloc..collections..btree..node..NodeRef$LT$BorrowType$C$K$C$V$C$Type$GT$$GT$22find_upper_bound_index17h*
.text._ZN5alloc11collections5btree8navigate263_$LT$impl$u20$alloc..collections..btree..node..Handle$LT$alloc..collections..btree..node..NodeRef$LT$alloc..collections..btree..node..marker..Dying$C$K$C$V$C$alloc..collections..btree..node..marker..Leaf$GT$$C$alloc..collections..btree..node..marker..Edge$GT$$GT$16deallocating_end17h*
.text._ZN5alloc11collections5btree8navigate263_$LT$impl$u20$alloc..collections..btree..node..Handle$LT$alloc..collections..btree..node..NodeRef$LT$alloc..collections..btree..node..marker..Dying$C$K$C$V$C$alloc..collections..btree..node..marker..Leaf$GT$$C$alloc..collections..btree..node..marker..Edge$GT$$GT$17deallocating_next17h*
.text._ZN5alloc11collections5btree8navigate35LeafRange$LT$BorrowType$C$K$C$V$GT$20perform_next_checked17h*
.text._ZN5alloc2rc15Rc$LT$T$C$A$GT$9drop_slow17h*
.text._ZN5alloc3str17join_generic_copy*17h73e1324ebef78469E*
.text._ZN5alloc3str17join_generic_copy*17hf71954e59a0514e8E*
.text._ZN5alloc3str17join_generic_copy*17hfdefef1482c5bf54E*
.text._ZN5alloc3str21_$LT$impl$u20$str$GT$7replace*17hefdaa4beac474cd0E*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$14extend_trusted*17h874fd44e9338e0beE*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$14extend_trusted*17hae5c9f90c871b1c8E*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$14extend_trusted*17hd9b0f98e7aa7da1aE*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$14extend_trusted*17he1f6291dcdfd336eE*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$16extend_desugare*17h8326c7d1a50b9b5eE*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$17extend_from_slice17h*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$6remove17h*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$6retain28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$8dedup_by17h*
.text._ZN5alloc3vec16in_place_collect18from_iter_in_place17h*
.text._ZN5alloc3vec9into_iter21IntoIter$LT$T$C$A$GT$32forget_allocation_drop_remaining17h*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$17clone_from_ref*17h05966d8fda7cb45dE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$17clone_from_ref*17h0b93d2b8aa0e2891E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$17clone_from_ref*17h191f9800d8a2ba37E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$17clone_from_ref*17h1ae851de2ad9ecd8E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$17clone_from_ref*17h31897288ab1046a0E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$17clone_from_ref*17hc639d2e91cd563e2E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$6as_ptr17h*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$8make_mut*17h0ad922405b021dffE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$8make_mut*17h5652c1c62e121d89E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$8make_mut*17h5bbf0fc9c29dcbceE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$8make_mut*17h7764b25a8f3242f1E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$8make_mut*17h79e138aee62fd4eeE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$8make_mut*17hf1abbe400cc4c84dE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$8make_mut*17hf8ecf72e1d055610E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h02ebf03cc232d50dE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h10561c56a6a270cfE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h18be264776c4677aE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h208690e33daba447E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h2c83bbda0d1eb4aaE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h374c73788a54dea3E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h40cfa7e5ede29e48E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h52160a5f8a0babbbE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h53f67665fa29a511E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h58b39d123d55c4f4E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h67870f0856d5f404E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h68f3ad46f0923ddbE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h715a2874f742b618E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h73f068ea18de638fE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h79ea117c45150900E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h7ab7cd15c6a258c5E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h7ae2f195a03cf227E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h8370cc4c9d4a0fc5E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h88f2bdbaa2c29056E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h8e0ce95cd52f3c64E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h9893aa11bb8d4557E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17h9f864871a24beb67E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17ha13d7ad87da3210bE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17ha5c127c4dff28b6bE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hacaecfb4e92ec789E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hb27549182204c16dE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hb4ed6cab4bfa8b22E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hb5728600a2e892e9E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hb87e64589f36acaeE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hb998b885fa46da2aE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hbc73ce06b47637b8E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hc702615e37b2d2cbE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hcef8b15dce4a8b22E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hd546457bb853ef9aE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hd6d2790b22aff622E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hdeb4786347b42c5cE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17he0e6d2ff974afd1cE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17he44b8a04e9522a1fE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17he4bb4324826916a1E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17he93a05334b2be06eE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hee9b98ef8d0d0671E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hef392c8d213869ceE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hef62bc0f6e6ba96bE*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hf48112cc42e0d9d6E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hf8939e4f02bfcbe9E*
.text._ZN5alloc4sync16Arc$LT$T$C$A$GT$9drop_slow*17hfacb79f71bb254f7E*
.text._ZN5alloc4sync22Arc$LT$$u5b$T$u5d$$GT$15copy_from_slice17h*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h0190baf953675979E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h01a423c37a6af39cE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h06cd5a2e9f056a36E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h0cc8d68face06852E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h14a0748b34555863E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h1a2ab3b56275c146E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h1b52718bee87ffeeE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h1d610e3f39e76bdaE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h1e2064f11173e3cbE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h1efe4baac5d1b796E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h1f4c5d5c5694929bE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h26858018918199fcE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h27a5859029d821a7E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h2ae20f7665d8ff06E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h37d49ca3bb714621E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h3a8de57ccaf816a0E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h4f899b3b0b183ad2E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h580386ea2dc7e06fE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h5b3f4fb46b0a832bE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h7864dc383336bdb8E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h90da093414e7c2a0E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17h9671893f9cd67caeE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17hba56fa0afb761a33E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17hbe6fd70393fd42e1E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17hcdfbf3b424237dc6E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17hcefc041c3becc191E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17hd39703872b57d51aE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17he65e847e4a9e59cdE*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_uninit_in*17hf70d8295f75e58e6E*
.text._ZN5alloc5boxed16Box$LT$T$C$A$GT$13new_zeroed_in17h*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h029618fb9c7d38bdE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h07acc120d77cd828E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h0d1b0a2ce1d3e7b7E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h1344c8131e902521E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h19c4ee5d30d96c2fE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h207ecd685789c06cE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h23b2689af3419d8cE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h2a8dd55a154f07a0E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h2b69d0daff817021E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h36fe0cb45f7a0002E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h3cb39c479a48e55cE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h50bc3adba8dca636E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h66b0649ae838cb20E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h677328e1fcd99bf7E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17h7cd1503cfbd930efE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17ha4a53ab09773d1a3E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17hb92c84c0e1f642c6E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17hbfb1477245a09136E*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17hf7e247fcc474335eE*
.text._ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one*17hf9a0d501e5103597E*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17h59f67f2b9904e5a2E*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_*17hc57d21858551bfb7E*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11try_reserve17h*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$13reserve_exact17h*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$7reserve2*17h82a6641d9a4373ebE*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$7reserve2*17h9deb124452b3ee8bE*
.text._ZN5alloc7raw_vec20RawVecInner$LT$A$GT$7reserve2*17hd8c72805495b830eE*
.text._ZN5proto3ids1_74_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$proto..ids..Bytes$GT$9serialize17h*
.text._ZN5proto4node1_78_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$proto..node..EndCause$GT$9serialize17h*
.text._ZN5proto5query1_76_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$proto..query..Reply$GT$9serialize17h*
.text._ZN5proto5query4node1_85_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$proto..query..node..NodeFlag$GT$9serialize17h*
.text._ZN5proto6fields10is_default*17h02acd6152d82f31fE*
.text._ZN5proto6fields10is_default*17h44969b9578443a25E*
.text._ZN5proto6fields10is_default*17h5526b2e0f72e1c84E*
.text._ZN5proto7control1_83_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$proto..control..JobAction$GT$11deserialize17h*
.text._ZN5proto7service11become_user17h*
.text._ZN5proto7service9find_user17h*
.text._ZN5proto9transport4link6Reader13receive_frame28*17haa847b13edbc6685E*
.text._ZN5proto9transport4link6Writer5flush28_$u7b$$u7*17h25bd5a58b7f5e87dE*
.text._ZN5proto9transport4link8register17h*
.text._ZN5proto9transport6frames8Outgoing4push28_$u7b$*17h41b83f0f686951fbE*
.text._ZN5proto9transport6frames8Outgoing4push28_$u7b$*17ha64c83f76aba26cdE*
.text._ZN5tokio2io8async_fd16AsyncFd$LT$T$GT$10take_inner17h*
.text._ZN5tokio2io8async_fd16AsyncFd$LT$T$GT$5ready28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5tokio3net3tcp8listener11TcpListener8from_std17h*
.text._ZN5tokio3net4unix6stream10UnixStream12new_accepted17h*
.text._ZN5tokio3net4unix6stream10UnixStream8into_std17h*
.text._ZN5tokio4sync4mpsc4list11Rx$LT$T$GT$3pop*17h4fb0906a2d3f724cE*
.text._ZN5tokio4sync4mpsc4list11Rx$LT$T$GT$3pop*17h8c3bfa6c8632017eE*
.text._ZN5tokio4sync4mpsc4list11Rx$LT$T$GT$3pop*17hc0a799a9b5556c6aE*
.text._ZN5tokio4sync4mpsc5block14Block$LT$T$GT$4grow17h*
.text._ZN5tokio4sync4mpsc7bounded15Sender$LT$T$GT$8try_send17h*
.text._ZN5tokio4sync5watch17Receiver$LT$T$GT$7changed28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5tokio4sync9semaphore9Semaphore18acquire_many_owned28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5tokio4sync9semaphore9Semaphore7acquire28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5tokio4task8join_set16JoinSet$LT$T$GT$6insert17h*
.text._ZN5tokio4util11linked_list19LinkedList$LT$L$GT$6remove17h*
.text._ZN5tokio4util17idle_notified_set17clone_entry_waker17h*
.text._ZN5tokio7runtime2io12registration12Registration*17h4ad8fe9c24222867E*
.text._ZN5tokio7runtime2io12registration12Registration9readiness28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5tokio7runtime2io6driver6Handle17deregister_source17h*
.text._ZN5tokio7runtime4task3raw15try_read_output*17ha2e569dcd6c4d285E*
.text._ZN5tokio7runtime4task3raw15try_read_output*17hb879fce3605493caE*
.text._ZN5tokio7runtime4task3raw17drop_abort_handle*17h7b14d270e9570ba3E*
.text._ZN5tokio7runtime4task3raw17drop_abort_handle*17h98b4d57ae37e7da5E*
.text._ZN5tokio7runtime4task3raw21drop_join_handle_slo*17h767a14e387e3a564E*
.text._ZN5tokio7runtime4task3raw21drop_join_handle_slo*17hb4aaa49c10c77314E*
.text._ZN5tokio7runtime4task3raw4poll*17h2667f8fc8ea49406E*
.text._ZN5tokio7runtime4task3raw4poll*17h323230df3f233d96E*
.text._ZN5tokio7runtime4task3raw4poll*17h3bded6918df6b17fE*
.text._ZN5tokio7runtime4task3raw4poll*17h40376f30de461644E*
.text._ZN5tokio7runtime4task3raw4poll*17h7d8c10c89dc25c75E*
.text._ZN5tokio7runtime4task3raw4poll*17hf84110e9d7de4670E*
.text._ZN5tokio7runtime4task3raw7dealloc*17h2eda95bc98454ba3E*
.text._ZN5tokio7runtime4task3raw7dealloc*17h33f328ce524984d2E*
.text._ZN5tokio7runtime4task3raw8schedule17h*
.text._ZN5tokio7runtime4task4core17Core$LT$T$C$S$GT$9s*17h15cba018ad4872e1E*
.text._ZN5tokio7runtime4task4core17Core$LT$T$C$S$GT$9s*17h8c7f73c581be063dE*
.text._ZN5tokio7runtime4task4core17Core$LT$T$C$S$GT$9s*17hd60ac656a7867fc9E*
.text._ZN5tokio7runtime4task4list19OwnedTasks$LT$S$GT$10bind_inner17h*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17h192937706ac2a5c8E*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17h9d195e68b31e36eeE*
.text._ZN5tokio7runtime4task7harness20Harness$LT$T$C$S*17hacddf814e31dcccdE*
.text._ZN5tokio7runtime7builder7Builder11thread_name28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN5tokio7runtime7process6Driver4park17h*
.text._ZN5tokio7runtime7runtime7Runtime14block_on_inne*17h3c0a1f02d7f9b979E*
.text._ZN60_$LT$ctld..core..wants..Want$u20$as$u20$core..hash..Hash$GT$4hash17h*
.text._ZN61_$LT$$u5b$V$u5d$$u20$as$u20$alloc..slice..C*17hed2a00ea538595a8E*
.text._ZN62_$LT$ctld..core..wants..Want$u20$as$u20$cor*17h6dfac439b211c625E*
.text._ZN62_$LT$select_tres..bits..Bits$u20$as$u20$core..clone..Clone$GT$5clone17h*
.text._ZN62_$LT$smallvec..SmallVec$LT$A$GT$$u20$as$u20$core..cmp..Ord$GT$3cmp17h*
.text._ZN63_$LT$A$u20$as$u20$core..slice..cmp..SlicePa*17h0869a2ed5c4d95dbE*
.text._ZN63_$LT$A$u20$as$u20$core..slice..cmp..SlicePa*17h090539e2d6a2e6a2E*
.text._ZN63_$LT$A$u20$as$u20$core..slice..cmp..SlicePa*17h2d7a0f0fae89fc9aE*
.text._ZN63_$LT$A$u20$as$u20$core..slice..cmp..SlicePa*17h3cae856bc21cee8dE*
.text._ZN63_$LT$A$u20$as$u20$core..slice..cmp..SlicePa*17hd4a9a9a912b6e14bE*
.text._ZN63_$LT$A$u20$as$u20$core..slice..cmp..SlicePa*17he70f89e825b512ebE*
.text._ZN63_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$core..cmp..Ord$GT$3cmp17h*
.text._ZN63_$LT$ctld..policy..tres..Tres$u20$as$u20$core..fmt..Display$GT$3fmt17h*
.text._ZN64_$LT$alloc..sync..Arc$LT$T$C$A$GT$$u20$as$u20$core..cmp..Ord$GT$3cmp17h*
.text._ZN64_$LT$ctld..core..wants..Want$u20$as$u20$core..cmp..PartialEq$GT$2eq17h*
.text._ZN64_$LT$proto..job..Grant$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN66_$LT$alloc..sync..Arc$LT$T$C$A$GT$$u20$as$u20$core..hash..Hash$GT$4hash17h*
.text._ZN66_$LT$proto..transport..opening..Opening$u20$as$u20$proto..Wire$GT$6decode17h*
.text._ZN67_$LT$$u5b$T$u3b$$u20$1$u5d$$u20$as$u20$rusqlite..params..Params$GT$9__bind_in17h*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h1cf724bfbdbb5664E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h238ca796b49075cbE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h241ebe942dde0f40E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h26ee65c2cb82d3a7E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h2dddb3435f78935bE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h31490ac93c1ffdacE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h39f747bd6daff921E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h484c6a2d9b21969cE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h56f89f5d76111203E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h607505a14c89fd5dE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h617b55441b6ea29fE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h62bf2c20d0290526E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h6a597f10c1e2a10bE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h6dac3fb303849ca7E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h8da2917812333d54E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17ha896aed8f0e2b46dE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hb7dffdb0e21c144fE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hbe60c13e58a9d82eE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hc2ba2bac3c70f48bE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hcf3c8885bb359953E*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17he0d82ba3532ae28cE*
.text._ZN67_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hf6d4ba14e9894b04E*
.text._ZN67_$LT$ctld..policy..tres..TresName$u20$as$u20$core..fmt..Display$GT$3fmt17h*
.text._ZN67_$LT$select_tres..request..ask..Ask$u20$as$u20$core..hash..Hash$GT$4hash17h*
.text._ZN68_$LT$alloc..sync..Arc$LT$T$GT$$u20$as$u20$core..default..Default$GT$7default17h*
.text._ZN68_$LT$proto..job..JobState$u20$as$u20$ctld..history..stored..Kept$GT$7to_disk17h*
.text._ZN68_$LT$proto..node..StepEnd$u20$as$u20$serde_core..de..Deserialize$GT$11deserialize17h*
.text._ZN68_$LT$proto..step..StepNode$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN69_$LT$proto..node..JobOnNode$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN69_$LT$proto..node..TaskShare$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN69_$LT$proto..step..StepGrant$u20$as$u20$serd*17h14daa5b743899984E*
.text._ZN69_$LT$select_tres..request..ask..Ask$u20$as$u20$core..clone..Clone$GT$5clone17h*
.text._ZN69_$LT$smallvec..IntoIter$LT$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN69_$LT$smallvec..SmallVec$LT$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN6bitvec6domain23Domain$LT$M$C$T$C$O$GT$12partial_tail17h*
.text._ZN6bitvec6domain23Domain$LT$M$C$T$C$O$GT$5minor17h*
.text._ZN6digest11FixedOutput14finalize_fixed17h*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h0666669c5312d964E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h073f1d66ea194523E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h0a66ab384d2a400bE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h1437b70f59f3eb4aE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h166f2d4fdfacb78bE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h21ded6f6941b0fd7E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h21f0a44adc10aca4E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h23db6953eaf8994dE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h2a9a2e5ae91c7713E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h2ab10478f24f2ccfE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h31cd4edc52aae1a7E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h32c34bc071edc0dcE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h334775047a4d99b6E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h33e4369e050ae626E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h3c2d7a4b3cd06a80E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h3f7d5ea36a3b0fa4E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h478630647c2b4d89E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h4d37bbf6c7396d2dE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h5548e269081f9c3dE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h55ed3b0330789443E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h5b57201d1aeec189E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h5d1b0ea4bb619c8cE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h600f9553743761a6E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h64a874552762e356E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h713fdeef1ead22b9E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h7a16822d4faba6baE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h7d4807dea32b254bE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h7ffcec861cbdc00cE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h8150127b463d7941E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h8791aa9290c37c78E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h892f768e2ddfaa6bE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h89df6fe4f75da187E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h8de76f79a7ed8a9bE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h924008c89e64f073E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h926a6e55e8771382E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h932e3557a629931aE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17h99b8eec13855eec7E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17ha3e3d389b18c2268E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17ha949f9f53afca5c0E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17haab6159a70cd76bcE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hac3ad9fed34ed593E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17haf646d6b18b7cd76E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hb0d11924fbcd729eE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hb6452e1af289d33dE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hb77c3edd1662f123E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hba887cce613bb23eE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hbb99136ec0ce13eeE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hbded95d9f2c75ba9E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hc102039f43ff46f5E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hc197d885eb14a645E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hc295849316953f5eE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hc4d2a7887934c657E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hca992d7aa690e3d1E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hcc9a98a14b1b8228E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17he231f8779f3a8407E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17he3f38e370c4c6591E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17he6aa033aaa34a1d8E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17he728d875cd028314E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17he89a79cc789921a3E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hf5df0a10ba37c14fE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hf7b6c2dec55ed329E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hfb6ef43f927f9b8eE*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hfbe0566fdf15d330E*
.text._ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u2*17hfe4548a933e9b6e6E*
.text._ZN70_$LT$proto..control..Target$u20$as$u20$serde_core..de..Deserialize$GT$11deserialize17h*
.text._ZN71_$LT$core..hash..sip..Hasher$LT$S$GT$$u20$a*17h1ab1dc5daf338989E*
.text._ZN71_$LT$proto..node..DeviceShare$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN71_$LT$proto..transport..room..Room$u20$as$u20$core..default..Default$GT$7default17h*
.text._ZN71_$LT$select_tres..request..ask..Ask$u20$as$u20$core..cmp..PartialEq$GT$2eq17h*
.text._ZN71_$LT$tokio..sync..notify..Notified$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN72_$LT$ctld..model..job..Details$u20$as$u20$core..ops..deref..DerefMut$GT$9deref_mut17h*
.text._ZN72_$LT$proto..ids..Bytes$u20$as$u20$core..convert..From$LT$$RF$str$GT$$GT$4from17h*
.text._ZN72_$LT$proto..step..StepRequest$u20$as$u20$se*17h5249176673844f9fE*
.text._ZN73_$LT$arc_swap..debt..list..LocalNode$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN73_$LT$ctld..policy..directory..Directory$u20$as$u20$core..clone..Clone$GT$5clone17h*
.text._ZN73_$LT$proto..control..JobFilter$u20$as$u20$serde_core..de..Deserialize$GT$11deserialize17h*
.text._ZN73_$LT$proto..query..job..JobInfo$u20$as$u20$*17hdbdf6bd881117dfbE*
.text._ZN73_$LT$select_tres..allocation..NodeShare$u20$as$u20$core..clone..Clone$GT$5clone17h*
.text._ZN74_$LT$proto..query..job..JobGroup$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN74_$LT$std..sync..mpmc..Sender$LT$T$GT$$u20$a*17h12a196e24a0c3a36E*
.text._ZN75_$LT$proto..query..node..NodeInfo$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN76_$LT$alloc..vec..Vec$LT$u8$GT$$u20$as$u20$rusqlite..types..to_sql..ToSql$GT$6to_sql17h*
.text._ZN76_$LT$std..sync..mpmc..Receiver$LT$T$GT$$u20*17h34cf356007a63d09E*
.text._ZN77_$LT$tokio..runtime..task..Task$LT$S$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN79_$LT$alloc..vec..drain..Drain$LT$T$C$A$GT$$*17hc4ab8613b634fc72E*
.text._ZN79_$LT$alloc..vec..drain..Drain$LT$T$C$A$GT$$*17hf1a2dbe8036389f4E*
.text._ZN79_$LT$hashbrown..raw..RawTable$LT$T$C$A$GT$$*17h44f890b7c576ed1eE*
.text._ZN79_$LT$hashbrown..raw..RawTable$LT$T$C$A$GT$$*17h8056339efea26ab2E*
.text._ZN79_$LT$hashbrown..raw..RawTable$LT$T$C$A$GT$$*17h818620db8466685eE*
.text._ZN79_$LT$hashbrown..raw..RawTable$LT$T$C$A$GT$$*17hcb33eeea4ed5a030E*
.text._ZN79_$LT$hashbrown..raw..RawTable$LT$T$C$A$GT$$*17hda45b2b808a598ecE*
.text._ZN79_$LT$hashbrown..raw..RawTable$LT$T$C$A$GT$$*17he2eb37d864128bd2E*
.text._ZN79_$LT$hashbrown..raw..RawTable$LT$T$C$A$GT$$*17hf8062dd4b63bdf34E*
.text._ZN79_$LT$imbl..vector..GenericVector$LT$A$C$P$GT$$u20$as$u20$core..clone..Clone$GT$5clone17h*
.text._ZN79_$LT$tokio..io..async_fd..AsyncFd$LT$T$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN7trestle7daemons9slurmctld3run17h*
.text._ZN7trestle7daemons9slurmctld3run28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN80_$LT$ctld..store..record..job..DetailsRecord$u20$as$u20$core..cmp..PartialEq$GT$2eq17h*
.text._ZN80_$LT$smallvec..SmallVec$LT$A$GT$$u20$as$u20$core..ops..index..Index$LT$I$GT$$GT$5index17h*
.text._ZN81_$LT$alloc..vec..splice..Splice$LT$I$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN81_$LT$proto..ids..Bytes$u20$as$u20$core..convert..From$LT$$RF$$u5b$u8$u5d$$GT$$GT$4from17h*
.text._ZN81_$LT$select_tres..request..constraint..Constraint$u20$as$u20$core..hash..Hash$GT$4hash17h*
.text._ZN81_$LT$std..thread..lifecycle..Packet$LT$T$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN82_$LT$tokio..sync..mpsc..chan..Rx$LT$T$C$S$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN82_$LT$tokio..sync..mpsc..chan..Rx$LT$T$C$S$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop28_$u7b$$u7b$closure$u7d$$u7d$18Guard$LT$T$C$S$GT$5drain17h*
.text._ZN82_$LT$tokio..sync..mpsc..chan..Tx$LT$T$C$S$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN83_$LT$ctld..store..record..job..SpecRecord$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN83_$LT$ctld..store..record..run..AllocationRecord$u20$as$u20$core..cmp..PartialEq$GT$2eq17h*
.text._ZN83_$LT$ctld..store..record..run..TaskRecord$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h25bfc5a82f386325E*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h80810a682815e625E*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h95a74b7639e9e5b3E*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17h9b4946b20f0e9291E*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17hb1f040c9ed050c4dE*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17hd4c2a4fbf75cf85cE*
.text._ZN83_$LT$proto..fields..InPlace$LT$T$GT$$u20$as*17hee5313dd0a97b7fbE*
.text._ZN83_$LT$proto..query..cluster..PartitionInfo$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN84_$LT$ctld..store..record..run..ShareRecord$*17h7f7202c55748c43bE*
.text._ZN84_$LT$imbl..nodes..btree..Node$LT$K$C$V$C$P$GT$$u20$as$u20$core..default..Default$GT$7default17h*
.text._ZN84_$LT$tokio..sync..mpsc..chan..Chan$LT$T$C$S$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN85_$LT$ctld..store..record..run..DeviceRecord$u20$as$u20$serde_core..ser..Serialize$GT$9serialize17h*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h08b4ece898f83cf8E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h0b59a5e932817cfdE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h12eb41b14978e0bdE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h1ade8bac591daf58E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h1b1d830fb40dd469E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h22c1968c6891dca8E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h2a3b781360afcec2E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h376eb7ea8c1e93fbE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h39e30716ab664c7eE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h4b1a464a3ec9faefE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h5a576789765c6601E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h5f106c3b36eb56b8E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h6c6b571a0c5707b5E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h752fe3ff75118140E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h756e1d41e5c08972E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h81dba69b6863199dE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h92ae510c24890f56E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17h97d2758592ede353E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hbee9fda664bcbcfaE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hc3dbaabe724ff6c9E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hcd1d012a4ffea223E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hcdb0c8e25cd7358fE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hd843d6e727a8382dE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17he4cc15c1dc07f2c8E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17he9293f27730c4da0E*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17heb8a5649eb6c3ffaE*
.text._ZN86_$LT$alloc..vec..into_iter..IntoIter$LT$T$C*17hecd3528c74203893E*
.text._ZN87_$LT$T$u20$as$u20$alloc..slice..$LT$impl$u20$$u5b$T$u5d$$GT$..to_vec_in..ConvertVec$GT$6to_vec17h*
.text._ZN87_$LT$core..future..poll_fn..PollFn$LT$F$GT$*17h607ad300eda597a1E*
.text._ZN87_$LT$core..future..poll_fn..PollFn$LT$F$GT$*17ha638468253bb893cE*
.text._ZN87_$LT$nix..unistd..Group$u20$as$u20$core..convert..From$LT$$RF$libc..unix..group$GT$$GT$4from17h*
.text._ZN87_$LT$tokio..time..timeout..Timeout$LT$T$GT$*17h924fd41828fc3311E*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17h17d1fb5ed1fe9a5fE*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17h2313ec997bb31dc3E*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17h307baf8ff0bb3a63E*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17h399081bce783d8e1E*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17h4523db8d1797f5ecE*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17h4dc6cedb5de896e1E*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17hb4ce043d8bf71179E*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17hc1259d0bf9869443E*
.text._ZN89_$LT$rmp_serde..encode..Tuple$LT$W$C$C$GT$$*17hc44d2c1462b41333E*
.text._ZN8arc_swap4debt4Debt7pay_all28_$u7b$$u7b$closure$u7d$$u7d$17h*
.text._ZN8arc_swap4debt4list4Node3get17h*
.text._ZN8arc_swap4debt4list9LocalNode4with17h*
.text._ZN8foldhash15hash_bytes_long17h*
.text._ZN8foldhash17hash_bytes_medium17h*
.text._ZN8foldhash4seed6global10GlobalSeed9init_slow17h*
.text._ZN8foldhash4seed6global20generate_global_seed17h*
.text._ZN8rusqlite10Connection13execute_batch17h*
.text._ZN8rusqlite10Connection18prepare_with_flags17h*
.text._ZN8rusqlite10Connection7execute17h*
.text._ZN8rusqlite11transaction11Transaction6commit17h*
.text._ZN8rusqlite16inner_connection15InnerConnection15open_with_flags17h*
.text._ZN8rusqlite16inner_connection15InnerConnection7prepare17h*
.text._ZN8rusqlite3row3Row3get17h*
.text._ZN8rusqlite3row3Row7get_ref17h*
.text._ZN8rusqlite4busy38_$LT$impl$u20$rusqlite..Connection$GT$12busy_timeout17h*
.text._ZN8rusqlite5cache14StatementCache10cache_stmt17h*
.text._ZN8rusqlite5cache14StatementCache12set_capacity17h*
.text._ZN8rusqlite5cache14StatementCache3get17h*
.text._ZN8rusqlite6config38_$LT$impl$u20$rusqlite..Connection$GT$13set_db_config17h*
.text._ZN8rusqlite6pragma13is_identifier17h*
.text._ZN8rusqlite6pragma38_$LT$impl$u20$rusqlite..Connection$GT$13pragma_update17h*
.text._ZN8rusqlite6pragma38_$LT$impl$u20$rusqlite..Connection$GT$18pragma_query_value17h*
.text._ZN8rusqlite6pragma3Sql10push_value17h*
.text._ZN8rusqlite6pragma3Sql11push_pragma17h*
.text._ZN8rusqlite6pragma3Sql15push_equal_sign17h*
.text._ZN8rusqlite9statement9Statement14bind_parameter17h*
.text._ZN8rusqlite9statement9Statement15bind_parameters17h*
.text._ZN8rusqlite9statement9Statement18raw_bind_parameter17h*
.text._ZN8rusqlite9statement9Statement29execute_with_bound_parameters17h*
.text._ZN8rusqlite9statement9Statement9query_map17h*
.text._ZN8rusqlite9statement9Statement9value_ref17h*
.text._ZN8smallvec10infallible17h*
.text._ZN8smallvec17SmallVec$LT$A$GT$6insert17h*
.text._ZN8smallvec17SmallVec$LT$A$GT$6resize17h*
.text._ZN90_$LT$imbl..vector..Iter$LT$A$C$P$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN91_$LT$core..slice..iter..Iter$LT$T$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$3any17h*
.text._ZN91_$LT$core..slice..iter..Iter$LT$T$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4find17h*
.text._ZN92_$LT$alloc..collections..btree..map..BTreeMap$LT$K$C$V$C$A$GT$$u20$as$u20$core..cmp..Ord$GT$3cmp17h*
.text._ZN92_$LT$imbl..ord..set..Iter$LT$A$C$P$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN92_$LT$imbl_sized_chunks..sized_chunk..Chunk$*17h05aa83787b71f0b4E*
.text._ZN92_$LT$imbl_sized_chunks..sized_chunk..Chunk$*17h0e02f8cd3286c21cE*
.text._ZN92_$LT$imbl_sized_chunks..sized_chunk..Chunk$*17h19de9704f7b2d979E*
.text._ZN92_$LT$imbl_sized_chunks..sized_chunk..Chunk$*17h3c473bbfce3513ffE*
.text._ZN92_$LT$imbl_sized_chunks..sized_chunk..Chunk$*17h8e68bcb046fc6b5aE*
.text._ZN92_$LT$imbl_sized_chunks..sized_chunk..Chunk$*17haae34b7de47271e5E*
.text._ZN92_$LT$imbl_sized_chunks..sized_chunk..Chunk$*17hb81344f2a04ff433E*
.text._ZN92_$LT$imbl_sized_chunks..sized_chunk..Chunk$*17hda5867ef0707a651E*
.text._ZN92_$LT$imbl_sized_chunks..sized_chunk..Chunk$*17hdada04f081fe49afE*
.text._ZN92_$LT$imbl_sized_chunks..sized_chunk..Chunk$*17he48207c88b40772aE*
.text._ZN92_$LT$imbl_sized_chunks..sized_chunk..Chunk$*17hf846b9ccefaf7a8bE*
.text._ZN92_$LT$proto..transport..Error$u20$as$u20$core..convert..From$LT$std..io..error..Error$GT$$GT$4from17h*
.text._ZN92_$LT$tokio..sync..mpsc..bounded..Semaphore$u20$as$u20$tokio..sync..mpsc..chan..Semaphore$GT$5close17h*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h0e7573011e270c35E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h143308e2f45c46b0E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h147b663e88c9882dE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h1908f5f6adc29d62E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h2157e9009cbf3462E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h2433d68fa3a189f1E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h29f46d230fd1356dE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h2c547de7d43e0aeeE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h2daeea456b207c57E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h365dd3706b8d9782E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h36bed8e9b9564b92E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h53c344528ae0f96dE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h567df9e2b81966aeE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h6cdd7fe4987ddd29E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h710f14f9e092ccd7E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h7910c5a89d068ae9E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h793e613dd9f3ebbdE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h797e6b5881b9e2f2E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h83f063550b6fdf6bE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h846e576896138acbE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h89eb83580553e693E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17h8a031469e5e417f6E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17ha13f5205d1b7365cE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17ha97a265e25e4e799E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17haaf4b22856b41912E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hb6bb7c43dc021dbcE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hc6f320af9ac87852E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hccebdbaa2f77b56cE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hcde6e71dfb708ee3E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hd03e6a2fc19d01d2E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hd3e4e3cf5890e73aE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hd91f866c3698e655E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hdc4624f27eb068edE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hef67ca0de0f2f1a2E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hf0a42ce9d1e7db64E*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hfa7311d0a533fd6bE*
.text._ZN93_$LT$rmp_serde..encode..Compound$LT$W$C$C$G*17hfef0c9ad21c4bf98E*
.text._ZN94_$LT$alloc..collections..vec_deque..VecDequ*17h27938fa665efa229E*
.text._ZN94_$LT$rusqlite..row..Rows$u20$as$u20$fallible_streaming_iterator..FallibleStreamingIterator$GT$7advance17h*
.text._ZN96_$LT$alloc..collections..btree..map..BTreeM*17hee0c4105caac1e31E*
.text._ZN96_$LT$alloc..collections..btree..map..BTreeMap$LT$K$C$V$C$A$GT$$u20$as$u20$core..clone..Clone$GT$5clone17h*
.text._ZN96_$LT$select_tres..bits..Bits$u20$as$u20$cor*17h4bfd4433a676ce3cE*
.text._ZN96_$LT$select_tres..bits..Bits$u20$as$u20$cor*17h8520d14200857ff2E*
.text._ZN96_$LT$select_tres..bits..Bits$u20$as$u20$cor*17he4161788eca200b8E*
.text._ZN96_$LT$tokio..runtime..task..join..JoinHandle*17hed55852f010018e6E*
.text._ZN98_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$al*17h1168285b5776b792E*
.text._ZN98_$LT$core..iter..adapters..rev..Rev$LT$I$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$8try_fold17h*
.text._ZN98_$LT$imbl..ord..map..Values$LT$K$C$V$C$P$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4next17h*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h1d8603c14546832bE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h1fc29eef0bddbeaaE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h24969682d7217693E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h2576bdb45c1c0eedE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h29e8d868250f0008E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h304840628fcb3bd2E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h36440ed3502e48ffE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h3a1db6f27ce52fbfE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h4a735784515ca927E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h520596ee8876a85dE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h57a7de04a9e3b046E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h66f2a94aa8ad283bE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h6b94de272c7f9b0fE*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h7c475d09c9d06ae5E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17h9b62328337185a41E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hbb7f89fccc979b23E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hbcb956374679d1f1E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hbfdad31b78750913E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hcb92730371171476E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hce52dce987651e93E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hd29326507f319967E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hd3d8b7f206b636b8E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hf1f8ebe360b9c8e5E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hf3d0d5c6a7ac8e54E*
.text._ZN99_$LT$alloc..collections..btree..map..BTreeM*17hfb4b217f0ab8bfd9E*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17h289e7de4af41f179E*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17h404025b87d8a98c5E*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17h50028b2b5423c9a7E*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17h6aff8026aae6f27dE*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17h844e5766f2625083E*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17h85d4a4115ee65fe7E*
.text._ZN99_$LT$alloc..collections..btree..map..IntoIt*17hf306fa228c90d51dE*
.text._ZN99_$LT$imbl_sized_chunks..inline_array..InlineArray$LT$A$C$T$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h*
.text._ZN9getrandom8backends8use_file9util_libc14sys_fill_exact17h*
.text._ZN9hashbrown11rustc_entry62_$LT$impl$u20$hashbrown..map..HashMap$LT$K$C$V$C$S$C$A$GT$$GT$11rustc_entry17h*
.text._ZN9hashbrown3raw13RawTableInner13drop_elements17h*
.text._ZN9hashbrown3raw13RawTableInner16find_insert_slot17h*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserv*17h02f9d60a3a102f80E*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserv*17h0d1978da0ca02754E*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserv*17h3c9612c8958ccd80E*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserv*17h3e67d80b09933e9dE*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserv*17h5aac4cfd1e5fc735E*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserv*17h7ef5bba67565c4e4E*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserv*17h8d65a1cc1a48ef51E*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserv*17h8ef9a2f44caf5929E*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserv*17ha7f6f07588f46cebE*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserv*17hc9fe8c7c68364b2bE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h1fe91e004f40998aE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h29bf5097f8f81280E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h3a39d6cd082d65f0E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h3d1eee745b6bdc8dE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h57af729d80ada639E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h5f485b9877bfe39dE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h73c9de4b6e4f6c65E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17h83aed5baf84d096eE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17haa70aec4db239acbE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hc2317a590e9d9a15E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hdb9b66f7e4d1d3feE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17he5631c88ec8636bfE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17he9dc2518f23a6463E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hee6fd42dd7de672aE*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hf72a6996f76727b6E*
.text._ZN9rmp_serde6decode25Deserializer$LT$R$C$C$GT$9*17hfa3c55addd797f40E*
.text._ZN9rmp_serde6encode23Serializer$LT$W$C$C$GT$26maybe_unknown_len_compound17h*
.text._mi_arenas_page_unabandon
.text._mi_page_free_collect_partly
.text._mi_theap_page_reclaim
.text.allocateBtreePage
.text.allocateCursor
.text.allocateTempSpace
.text.appendOnePathElement
.text.applyAffinity
.text.autoIncBegin
.text.balance
.text.balance_nonroot
.text.binCollFunc
.text.btreeBeginTrans
.text.btreeComputeFreeSpace
.text.btreeEndTransaction
.text.btreeEnterAll
.text.btreeGetUnusedPage
.text.btreeInitPage
.text.btreeLast
.text.btreeNext.*
.text.btreeOverwriteCell
.text.btreeOverwriteContent
.text.btreeParseCellPtr
.text.btreeParseCellPtrIndex
.text.btreeReleaseAllCursorPages.*
.text.callFinaliser
.text.cellSizePtr
.text.cellSizePtrIdxLeaf
.text.cellSizePtrNoPayload
.text.cellSizePtrTableLeaf
.text.checkTreePage
.text.clearSelect
.text.codeAllEqualityTerms
.text.codeApplyAffinity.*
.text.codeCompare.*
.text.codeEqualityTerm
.text.codeInteger
.text.columnIsGoodIndexCandidate.*
.text.columnTypeImpl
.text.comparisonAffinity
.text.computeCellSize
.text.computeIndexAffStr
.text.constInsert
.text.copyNodeContent.*
.text.createCollation
.text.dbMallocRawFinish
.text.dbReallocFinish
.text.defragmentPage
.text.deleteTable
.text.disableTerm
.text.dropCell.*
.text.enlargeAndAppend
.text.exprAnalyze
.text.exprDup
.text.exprDup.*
.text.exprListDeleteNN
.text.exprNodeIsConstant
.text.findConstInWhere
.text.findElementWithHash
.text.findElementWithHash.*
.text.findReusableFd
.text.fixSelectCb
.text.freeP4
.text.freeP4FuncCtx
.text.freeSpace
.text.getAndInitPage
.text.getCellInfo
.text.getDigits
.text.getPageNormal
.text.getSafetyLevel
.text.growOp3
.text.impliesNotNullRow
.text.insertCell
.text.integrityCheckResultRow
.text.isDate
.text.isDupColumn
.text.keywordCode.*
.text.memjrnlClose
.text.memjrnlWrite
.text.mi_arena_page_at_slice
.text.mi_arena_try_claim_abandoned
.text.mi_bitmap_clear_once_set
.text.mi_bitmap_try_find_and_claim
.text.mi_free_try_collect_mt
.text.minmaxFunc
.text.moveToChild
.text.moveToRoot
.text.newDatabase
.text.nolockClose
.text.openDatabase
.text.openDirectory
.text.pageFindSlot
.text.pageFreeArray
.text.pageInsertArray
.text.pagerOpenSavepoint
.text.pagerOpenWal
.text.pagerUnlockAndRollback
.text.pagerWalFrames
.text.pager_end_transaction
.text.pager_unlock
.text.pager_write
.text.pager_write_pagelist
.text.parseDateOrTime
.text.parseHhMmSs
.text.pcache1Alloc
.text.pcache1Cachesize
.text.pcache1Create
.text.pcache1EnforceMaxPage
.text.pcache1Fetch
.text.pcache1FetchStage2
.text.pcache1Free
.text.pcache1Init
.text.pcache1Rekey
.text.pcache1ResizeHash
.text.pcache1Truncate
.text.pcache1TruncateUnsafe
.text.pcache1Unpin
.text.pcacheFetchFinishWithInit
.text.pcacheManageDirtyList
.text.pcacheSortDirtyList
.text.posixIoFinderImpl
.text.posixOpen
.text.printfTempBuf
.text.propagateConstantExprRewrite
.text.pthreadMutexAlloc
.text.pthreadMutexEnter
.text.pthreadMutexFree
.text.pthreadMutexInit
.text.pthreadMutexLeave
.text.readDbPage
.text.releaseAllSavepoints
.text.releaseMemArray.*
.text.resizeIndexObject
.text.resizeResolveLabel
.text.resolveExprStep
.text.resolveOrderGroupBy
.text.resolveP2Values
.text.resolveSelectStep
.text.robust_open
.text.saveCursorsOnList
.text.selectAddSubqueryTypeInfo
.text.selectExpander
.text.selectInnerLoop
.text.setAllPagerFlags.*
.text.setDateTimeToCurrent
.text.setPragmaResultColumnNames
.text.setupLookaside
.text.sqlite3AddColumn
.text.sqlite3AddPrimaryKey
.text.sqlite3AffinityType
.text.sqlite3AnalysisLoad
.text.sqlite3AtoF
.text.sqlite3AuthCheck
.text.sqlite3BeginWriteOperation
.text.sqlite3BinaryCompareCollSeq
.text.sqlite3BitvecDestroy
.text.sqlite3BitvecSet
.text.sqlite3BtreeBeginTrans
.text.sqlite3BtreeCommitPhaseOne.*
.text.sqlite3BtreeCommitPhaseTwo
.text.sqlite3BtreeCreateTable
.text.sqlite3BtreeCursor
.text.sqlite3BtreeDelete
.text.sqlite3BtreeFirst
.text.sqlite3BtreeIndexMoveto
.text.sqlite3BtreeInsert
.text.sqlite3BtreeIntegrityCheck
.text.sqlite3BtreeNext.*
.text.sqlite3BtreeOpen
.text.sqlite3BtreeSavepoint.*
.text.sqlite3BtreeSetCacheSize.*
.text.sqlite3BtreeSetPageSize
.text.sqlite3BtreeSetVersion
.text.sqlite3BtreeTableMoveto
.text.sqlite3BtreeUpdateMeta
.text.sqlite3CheckObjectName
.text.sqlite3CodeVerifySchema
.text.sqlite3ColumnDefault
.text.sqlite3ColumnIndex
.text.sqlite3CompleteInsertion
.text.sqlite3CreateFunc
.text.sqlite3CreateIndex
.text.sqlite3DbFreeNN
.text.sqlite3DbIsNamed
.text.sqlite3DbMallocRawNN
.text.sqlite3DbMallocZero
.text.sqlite3DbNNFreeNN
.text.sqlite3DbSpanDup
.text.sqlite3DbStrDup
.text.sqlite3DbstatRegister
.text.sqlite3DeleteColumnNames
.text.sqlite3DeleteFrom.*
.text.sqlite3EndTable
.text.sqlite3ExprAffinity
.text.sqlite3ExprAlloc
.text.sqlite3ExprAnd
.text.sqlite3ExprCanBeNull
.text.sqlite3ExprCode.*
.text.sqlite3ExprCodeExprList.*
.text.sqlite3ExprCodeGetColumnOfTable
.text.sqlite3ExprCodeGetColumnOfTable.*
.text.sqlite3ExprCodeRunJustOnce
.text.sqlite3ExprCodeTarget
.text.sqlite3ExprCodeTemp
.text.sqlite3ExprCollSeq
.text.sqlite3ExprCompare
.text.sqlite3ExprCompare.*
.text.sqlite3ExprCompareCollSeq
.text.sqlite3ExprDelete
.text.sqlite3ExprDeleteGeneric
.text.sqlite3ExprDeleteNN
.text.sqlite3ExprFunction
.text.sqlite3ExprIfFalse
.text.sqlite3ExprImpliesNonNullRow
.text.sqlite3ExprIsInteger
.text.sqlite3ExprListAppend
.text.sqlite3ExprListAppendGrow
.text.sqlite3ExprListAppendNew
.text.sqlite3ExprListCompare
.text.sqlite3ExprListDup
.text.sqlite3ExprListSetName.*
.text.sqlite3ExprNeedsNoAffinityChange
.text.sqlite3ExprSetHeightAndFlags.*
.text.sqlite3ExprWalkNoop
.text.sqlite3FindCollSeq.*
.text.sqlite3FindFunction
.text.sqlite3FindIndex
.text.sqlite3FindTable
.text.sqlite3FinishCoding
.text.sqlite3FkCheck
.text.sqlite3FreeIndex
.text.sqlite3GenerateColumnNames
.text.sqlite3GenerateConstraintChecks
.text.sqlite3GenerateIndexKey
.text.sqlite3GenerateRowDelete
.text.sqlite3GenerateRowIndexDelete.*
.text.sqlite3GetInt32
.text.sqlite3GetToken
.text.sqlite3GetVarint
.text.sqlite3GetVarint32
.text.sqlite3GetVdbe.*
.text.sqlite3HashInsert
.text.sqlite3IdListAppend
.text.sqlite3IdListDelete.*
.text.sqlite3Init
.text.sqlite3InitCallback
.text.sqlite3InitOne
.text.sqlite3Insert
.text.sqlite3IsReadOnly
.text.sqlite3IsRowid
.text.sqlite3JoinType
.text.sqlite3JsonTableFunctions
.text.sqlite3KeyInfoFromExprList
.text.sqlite3KeyInfoOfIndex
.text.sqlite3LocateCollSeq
.text.sqlite3LocateTable
.text.sqlite3LockAndPrepare.*
.text.sqlite3LogEst
.text.sqlite3MPrintf
.text.sqlite3Malloc
.text.sqlite3MemCompare
.text.sqlite3MemFree
.text.sqlite3MemInit
.text.sqlite3MemMalloc
.text.sqlite3MemRealloc
.text.sqlite3MemRoundup
.text.sqlite3MemSize
.text.sqlite3NameFromToken
.text.sqlite3NestedParse
.text.sqlite3OpenTable
.text.sqlite3OpenTableAndIndices
.text.sqlite3OpenTempDatabase
.text.sqlite3OsSync.*
.text.sqlite3PExpr
.text.sqlite3PagerCommitPhaseOne.*
.text.sqlite3PagerOpenWal
.text.sqlite3PagerSetJournalMode
.text.sqlite3PagerSetPagesize
.text.sqlite3PagerSharedLock
.text.sqlite3PagerUnrefNotNull
.text.sqlite3PagerWrite
.text.sqlite3ParseObjectReset
.text.sqlite3ParseUri.*
.text.sqlite3PcacheMakeClean
.text.sqlite3PcacheMove
.text.sqlite3PcacheRelease
.text.sqlite3PcacheSetPageSize
.text.sqlite3PcacheTruncate
.text.sqlite3Pragma
.text.sqlite3Prepare
.text.sqlite3ReadSchema
.text.sqlite3Realloc
.text.sqlite3RefillIndex
.text.sqlite3ResolveExprListNames
.text.sqlite3ResolveExprNames
.text.sqlite3ResolveOrderGroupBy
.text.sqlite3ResolveSelfReference
.text.sqlite3RunParser
.text.sqlite3SchemaGet
.text.sqlite3Select
.text.sqlite3SelectNew
.text.sqlite3SelectPopWith
.text.sqlite3SelectPrep
.text.sqlite3SelectWalkNoop
.text.sqlite3SetJoinExpr
.text.sqlite3SetTextEncoding
.text.sqlite3SrcListAppend
.text.sqlite3SrcListAppendFromTerm
.text.sqlite3SrcListAssignCursors
.text.sqlite3SrcListDelete
.text.sqlite3SrcListIndexedBy
.text.sqlite3SrcListLookup
.text.sqlite3StartTable
.text.sqlite3TableAffinity
.text.sqlite3TestExtInit
.text.sqlite3TriggerColmask
.text.sqlite3TwoPartName
.text.sqlite3UniqueConstraint
.text.sqlite3Update.*
.text.sqlite3VMPrintf
.text.sqlite3VdbeAddFunctionCall.*
.text.sqlite3VdbeAddOp3
.text.sqlite3VdbeAddOp3.*
.text.sqlite3VdbeAddOp4Int
.text.sqlite3VdbeAddOpList.*
.text.sqlite3VdbeAddParseSchemaOp
.text.sqlite3VdbeChangeP4
.text.sqlite3VdbeChangeToNoop.*
.text.sqlite3VdbeDelete
.text.sqlite3VdbeExec
.text.sqlite3VdbeFreeCursorNN
.text.sqlite3VdbeHalt
.text.sqlite3VdbeIntValue
.text.sqlite3VdbeLoadString
.text.sqlite3VdbeMakeReady
.text.sqlite3VdbeMemCast
.text.sqlite3VdbeMemGrow
.text.sqlite3VdbeMemMakeWriteable
.text.sqlite3VdbeMemSetStr
.text.sqlite3VdbeMemShallowCopy
.text.sqlite3VdbeMemStringify
.text.sqlite3VdbeRecordCompare
.text.sqlite3VdbeRecordCompareWithSkip
.text.sqlite3VdbeResolveLabel
.text.sqlite3VdbeSerialGet
.text.sqlite3VdbeSetNumCols
.text.sqlite3VdbeSorterReset
.text.sqlite3VtabCreateModule
.text.sqlite3VtabOverloadFunction
.text.sqlite3VtabSavepoint
.text.sqlite3WalDefaultHook
.text.sqlite3WalkExprList
.text.sqlite3WalkExprNN
.text.sqlite3WalkSelect
.text.sqlite3WalkWinDefnDummyCallback
.text.sqlite3WhereBegin
.text.sqlite3WhereClauseClear
.text.sqlite3WhereEnd
.text.sqlite3WhereExprUsageFull
.text.sqlite3WhereSplit
.text.sqlite3_bind_blob
.text.sqlite3_bind_int64
.text.sqlite3_bind_parameter_count
.text.sqlite3_bind_text
.text.sqlite3_busy_handler
.text.sqlite3_busy_timeout
.text.sqlite3_changes64
.text.sqlite3_clear_bindings
.text.sqlite3_column_blob
.text.sqlite3_column_bytes
.text.sqlite3_column_count
.text.sqlite3_column_int64
.text.sqlite3_column_name
.text.sqlite3_column_text
.text.sqlite3_column_type
.text.sqlite3_config
.text.sqlite3_create_function_v2
.text.sqlite3_create_module
.text.sqlite3_db_config
.text.sqlite3_errcode
.text.sqlite3_exec
.text.sqlite3_file_control
.text.sqlite3_finalize
.text.sqlite3_free
.text.sqlite3_free_filename
.text.sqlite3_get_autocommit
.text.sqlite3_initialize
.text.sqlite3_last_insert_rowid
.text.sqlite3_libversion_number
.text.sqlite3_malloc
.text.sqlite3_malloc64
.text.sqlite3_mprintf
.text.sqlite3_mutex_alloc
.text.sqlite3_mutex_enter
.text.sqlite3_mutex_free
.text.sqlite3_mutex_leave
.text.sqlite3_open_v2
.text.sqlite3_os_init
.text.sqlite3_overload_function
.text.sqlite3_prepare_v2
.text.sqlite3_prepare_v3
.text.sqlite3_randomness
.text.sqlite3_realloc
.text.sqlite3_reset
.text.sqlite3_result_double
.text.sqlite3_result_int64
.text.sqlite3_result_value
.text.sqlite3_snprintf
.text.sqlite3_step
.text.sqlite3_str_append
.text.sqlite3_str_appendall
.text.sqlite3_str_reset
.text.sqlite3_str_vappendf
.text.sqlite3_stricmp
.text.sqlite3_strnicmp
.text.sqlite3_threadsafe
.text.sqlite3_uri_boolean
.text.sqlite3_uri_parameter
.text.sqlite3_user_data
.text.sqlite3_value_blob
.text.sqlite3_value_bytes
.text.sqlite3_value_int64
.text.sqlite3_value_text
.text.sqlite3_value_type
.text.sqlite3_vfs_find
.text.sqlite3_vfs_register
.text.sqlite3_vmprintf
.text.sqlite3_wal_autocheckpoint
.text.sqlite3_wal_hook
.text.strAccumFinishRealloc
.text.subjournalPageIfRequired
.text.termCanDriveIndex
.text.tokenExpr
.text.unixAccess
.text.unixCurrentTimeInt64
.text.unixDelete
.text.unixDeviceCharacteristics
.text.unixFileControl
.text.unixFileLock.*
.text.unixFileSize
.text.unixFullPathname
.text.unixGetpagesize
.text.unixLock
.text.unixOpen
.text.unixRandomness
.text.unixRead
.text.unixShmBarrier
.text.unixShmLock
.text.unixShmMap
.text.unixSync
.text.unixUnlock
.text.unixWrite
.text.unixepochFunc
.text.valueToText
.text.vdbeChangeP4Full
.text.vdbeCloseStatement
.text.vdbeCompareMemString
.text.vdbeMemClear
.text.vdbeMergeEngineFree
.text.vdbeRecordCompareInt
.text.vdbeRecordCompareString
.text.vdbeUnbind.*
.text.verifyDbFile
.text.walChecksumBytes
.text.walFindFrame.*
.text.walIndexAppend
.text.walIndexPageRealloc
.text.walIndexReadHdr
.text.walIndexTryHdr
.text.walIndexWriteHdr
.text.walWriteOneFrame.*
.text.walWriteToLog
.text.whereCheckIfBloomFilterIsUseful
.text.whereClauseInsert
.text.whereInfoFree
.text.whereInterstageHeuristic
.text.whereLoopAddAll
.text.whereLoopAddBtree
.text.whereLoopAddBtreeIndex
.text.whereLoopCheaperProperSubset
.text.whereLoopFindLesser
.text.whereLoopInsert
.text.whereLoopIsNoBetter.*
.text.whereLoopOutputAdjust
.text.whereOmitNoopJoin.*
.text.wherePathSatisfiesOrderBy
.text.wherePathSolver.*
.text.whereScanInit
.text.whereScanNext
.text.writeJournalHdr.*
.text.yy_reduce.*
.text.zeroPage
)
} } INSERT BEFORE .text;
