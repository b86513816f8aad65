#include "textflag.h"

// clockGettime stands in for the vDSO's: the clock is in DI, and SI points to the result.
TEXT clockGettime<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ  $228, AX // SYS_clock_gettime
	SYSCALL
	TESTL DI, DI // CLOCK_REALTIME is 0
	JNE   done
	MOVQ  ·skewSeconds(SB), CX
	ADDQ  CX, 0(SI)
done:
	RET

TEXT ·skewClock(SB), NOSPLIT, $0
	LEAQ clockGettime<>(SB), AX
	MOVQ AX, runtime·vdsoClockgettimeSym(SB)
	RET
