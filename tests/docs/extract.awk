# Writes the Nth cpp block of a page to the file PREFIXN.cpp, and the text blocks that follow it to PREFIXN.txt.

/^```cpp$/  { file = prefix (++count) ".cpp"; next }
/^```text$/ { file = prefix count ".txt"; next }
/^```/      { file = ""; next }

file != "" { print > file }
