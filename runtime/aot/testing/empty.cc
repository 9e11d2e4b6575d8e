// What size_test.sh compares the example with.
int main() {}
