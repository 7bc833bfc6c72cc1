; Two words follow each buffer: how many of its bytes are used, and the buffer filled before it.

@buffer_bytes = global i64 0
@room = global i64 0    ; how many more bytes of records may be kept
@latest = global i64 0

declare i64 @malloc(i64)

; Given no buffer, CUPTI drops records and counts them.
define void @request(i64* %buffer, i64* %size, i64* %most_records) {
entry:
  store i64 0, i64* %buffer
  store i64 0, i64* %size
  store i64 0, i64* %most_records
  %room = load atomic i64, i64* @room seq_cst, align 8
  %has_room = icmp sgt i64 %room, 0
  br i1 %has_room, label %give, label %done
give:
  %bytes = load i64, i64* @buffer_bytes
  %with_words = add i64 %bytes, 16
  %block = call i64 @malloc(i64 %with_words)
  store i64 %block, i64* %buffer
  store i64 %bytes, i64* %size
  br label %done
done:
  ret void
}

define void @complete(i64 %context, i32 %stream, i64 %buffer, i64 %size, i64 %used) {
entry:
  %refused = icmp eq i64 %buffer, 0
  br i1 %refused, label %done, label %keep
keep:
  %bytes = load i64, i64* @buffer_bytes
  %end = add i64 %buffer, %bytes
  %used_word = inttoptr i64 %end to i64*
  %link_word = getelementptr i64, i64* %used_word, i64 1
  store i64 %used, i64* %used_word
  %room = atomicrmw sub i64* @room, i64 %used seq_cst
  br label %push
push:
  %earlier = load atomic i64, i64* @latest seq_cst, align 8
  store i64 %earlier, i64* %link_word
  %outcome = cmpxchg i64* @latest, i64 %earlier, i64 %buffer seq_cst seq_cst
  %pushed = extractvalue { i64, i1 } %outcome, 1
  br i1 %pushed, label %done, label %push
done:
  ret void
}

define i64 @take() {
  %all = atomicrmw xchg i64* @latest, i64 0 seq_cst
  ret i64 %all
}
