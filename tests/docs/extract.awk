# Makes one program from the cpp blocks of a page, and writes the page's text blocks to the file `expected`.
# A block that starts with #include, struct or template stands outside main; the others run in order, inside it.

/^```cpp$/  { kind = "first"; next }
/^```text$/ { kind = "output"; next }
/^```/      { kind = ""; next }

kind == "first"   { kind = /^(#include|struct|template)/ ? "outside" : "inside"; $0 = "#line " NR " \"" FILENAME "\"\n" $0 }
kind == "outside" { outside = outside $0 "\n" }
kind == "inside"  { inside = inside $0 "\n" }
kind == "output"  { print > expected }

END { print outside (inside == "" ? "" : "int main() {\n" inside "}") > program }
